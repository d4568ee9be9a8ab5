/** Finds people's names in Chinese, Japanese, Korean and Thai, where neither spaces nor capitals mark them. */
import { range } from "es-toolkit";
import type { Detail } from "./detail.ts";
import { keyOf } from "./folding.ts";
import { GIVEN_NAME_CHARACTERS, GIVEN_NAMES, JAPANESE_SURNAMES, PROPER_NOUNS, SURNAMES } from "./lexicon.ts";

const name = (text: string, mustBeRare = false): Detail => ({ kind: "person's name", text, mustBeRare });
const couldBeGiven = (text: string): boolean => [...text].every((character) => GIVEN_NAME_CHARACTERS.has(character));
const around = (text: string, start: number, end: number) =>
  [text.slice(Math.max(0, start - 20), start), text.slice(end, end + 24)] as const;

/** The end of a column's or field's name that announces a person. A bare "name" may be a product's. */
const NAME_FIELD = '(?:customer|client|patient|first|last|full)[ _]?[Nn]ame"?:';

const segmenter = new Intl.Segmenter("zh", { granularity: "word" });

/** The commonest surnames, without those that are everyday words too, such as 于 (at) and 高 (high). */
const CHINESE_SURNAMES =
  "王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭林罗羅郑鄭梁谢謝宋唐韩韓冯馮邓鄧曹彭肖田董袁潘蒋蔣蔡杜叶葉苏蘇魏吕呂丁沈姚卢盧姜崔钟鍾谭譚陆陸汪范廖贾賈夏韦邹孟熊秦邱江尹薛雷侯陶贺顾郝龚邵";
const CHINESE_NAME = /(?:[欧歐][阳陽]|司[马馬徒]|上官|[诸諸]葛|皇甫|\p{sc=Han})(?=(\p{sc=Han}{1,2}))/gu;
const CHINESE_INTRODUCTION = new RegExp(
  `(?:我叫|名叫|名字[是叫]|姓名[是为為]?|收[件货貨]人|联系人|聯絡人|持卡人|${NAME_FIELD})[" :]*$`,
);
const CHINESE_TITLE = /^(?:先生|女士|小姐)/;

/** Whether the dictionary leaves these characters to themselves. It joins 周 and 末 (weekend), but not 张 and 伟. */
function standsAlone(before: string, candidate: string, after: string): boolean {
  const starts = Array.from(segmenter.segment(`${before}${candidate}${after} `), ({ index }) => index - before.length);
  return [0, candidate.length].every((start) => starts.includes(start)) && (starts.includes(1) || candidate.length > 2);
}

function chineseNames(text: string): Detail[] {
  return [...text.matchAll(CHINESE_NAME)].flatMap(({ 0: surname, 1: rest = "", index }) => {
    const isCommon = surname.length > 1 || CHINESE_SURNAMES.includes(surname);
    if (!isCommon && !SURNAMES.has(surname)) return [];
    const [before, after] = around(text, index, index + surname.length);
    if (CHINESE_TITLE.test(after)) return isCommon ? [name(surname + rest)] : [];
    const isIntroduced = CHINESE_INTRODUCTION.test(before);
    // Nothing shows whether the given name has one character or two, so each reading is tried.
    return [...new Set([rest.slice(0, 1), rest])].flatMap((given) => {
      const following = after.slice(given.length);
      const isMarked =
        CHINESE_TITLE.test(following) ||
        (/(?:我是|客[户戶]|用[户戶]):?$/.test(before) && !/^\p{sc=Han}/u.test(following));
      const isName =
        (isIntroduced && (given.length > 1 || couldBeGiven(given) || !/^\p{sc=Han}/u.test(following))) ||
        ((couldBeGiven(given) ? isCommon || isMarked || GIVEN_NAMES.has(given) : isCommon && isMarked) &&
          standsAlone(before.slice(-3), surname + given, following.slice(0, 3)));
      return isName ? [name(surname + given)] : [];
    });
  });
}

const JAPANESE_TITLE = /^ ?(?:様|さま|さん|氏|殿|くん|ちゃん)/;
const JAPANESE_INTRODUCTION = new RegExp(`(?:名前は、?|氏名[は:]|${NAME_FIELD})[" ]*$`);
const INTRODUCES_SELF = /^と(?:申します|いいます|言います)/;

function kanjiNames(text: string): Detail[] {
  const hasKana = /[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(text);
  return [...text.matchAll(/\p{sc=Han}/gu)].flatMap(({ index }) => {
    const surname = [3, 2, 1]
      .map((length) => text.slice(index, index + length))
      .find((key) => JAPANESE_SURNAMES.has(key));
    if (!surname) return [];
    const [before, after] = around(text, index, index + surname.length);
    const rest = after.trimStart();
    const listed = [3, 2, 1].map((length) => rest.slice(0, length)).find((key) => GIVEN_NAMES.has(key));
    const given = /^(?:(?![様氏殿])[\p{sc=Han}々]){1,3}(?!(?![様氏殿])\p{sc=Han})/u.exec(rest)?.[0] ?? listed ?? "";
    const following = rest.slice(given.length);
    const isMarked =
      JAPANESE_TITLE.test(following) || INTRODUCES_SELF.test(following) || JAPANESE_INTRODUCTION.test(before);
    // A surname of one character is also part of many words, so it counts only with what follows it.
    if (surname.length === 1)
      return isMarked && !/\p{sc=Han}$/u.test(before) ? [name(surname + (given || following.slice(0, 2)))] : [];
    const isPlace = PROPER_NOUNS.has(surname);
    if (isMarked || (given === listed && (hasKana || given.length > 1)) || (following.startsWith("です") && !isPlace))
      return [name(surname + (given || (isPlace ? following.slice(0, 2) : ""))), ...(isPlace ? [] : [name(surname)])];
    return hasKana && !isPlace && !/\p{sc=Han}$/u.test(before) ? [name(surname + given, true)] : [];
  });
}

/** A foreign or rare name counts only where the writer gives it, or where two words have a title. */
function otherJapaneseNames(text: string): Detail[] {
  return [
    ...text.matchAll(/[\p{sc=Katakana}ー]{2,}(?:[・ ][\p{sc=Katakana}ー]{2,})*|\p{sc=Han}{2,5}(?=と申します|です)/gu),
  ].flatMap(({ 0: written, index }) => {
    const [before, after] = around(text, index, index + written.length);
    const words = written.split(/[・ ]/);
    const isName =
      INTRODUCES_SELF.test(after) ||
      JAPANESE_INTRODUCTION.test(before) ||
      (words.length > 1 && JAPANESE_TITLE.test(after));
    return isName ? [written, ...words.filter(({ length }) => length > 2)].map((part) => name(part)) : [];
  });
}

const KOREAN_NAME =
  /(?<![가-힣])(남궁|황보|제갈|선우|[가-힣]) ?([가-힣]{2})(?=$|[^가-힣]|[은는이가을를의과와도님씨입예에라께한]|고객)/g;
const KOREAN_INTRODUCTION = new RegExp(`(?:이름[은:]|성함[은:]|성명:|${NAME_FIELD})[" ]*$`);
const KOREAN_SURNAMES = "김이박최정강조윤장임한오서신권황안송류홍";

function koreanNames(text: string): Detail[] {
  return [...text.matchAll(KOREAN_NAME)].flatMap(({ 0: written, 1: surname = "", 2: given = "", index }) => {
    if (surname.length === 1 && !SURNAMES.has(surname)) return [];
    const [before, after] = around(text, index, index + written.length);
    const isMarked =
      /^ ?(?:님|씨|고객님)/.test(after) ||
      (KOREAN_INTRODUCTION.test(before) && /^(?:입니다|이에요|예요|이고|$|[^가-힣 ])/.test(after));
    const isListed =
      KOREAN_SURNAMES.includes(surname) && GIVEN_NAMES.has(given) && (isMarked || !written.includes(" "));
    // Hardly any ordinary word starts with these surnames.
    const isOnlySurname = surname.length > 1 || "김박".includes(surname);
    const isName =
      isListed || (isMarked && (isOnlySurname || couldBeGiven(given))) || (isOnlySurname && couldBeGiven(given));
    return isName ? [name(surname + given, !isMarked && !isOnlySurname && !after.startsWith("입니다"))] : [];
  });
}

const THAI_WORD = String.raw`(?:(?!ครับ|ค่ะ|คะ|นะ)\p{sc=Thai}){1,40}`;
const THAI_INTRODUCTION = new RegExp(
  `(?:(?:ผม|ฉัน|หนู)ชื่อ|ชื่อ:|นางสาว|น\\.ส\\.|${NAME_FIELD})[" ]*(${THAI_WORD})(?: (${THAI_WORD}))?`,
  "gu",
);
const THAI_RUN = new RegExp(
  `(คุณ|นาย|นาง|ชื่อ|จาก|ของ|ลูกค้า|(?<!\\p{sc=Thai}))(?=(${THAI_WORD})(?: (${THAI_WORD}))?)`,
  "gu",
);
const MIN_THAI_NAME = 4;

/** The surname may run on into the next words, so its first letters after the given name count too. */
const fullThaiName = (given: string, surname: string | undefined): Detail[] =>
  surname ? [name(`${given} ${surname}`), name(`${given} ${surname.slice(0, MIN_THAI_NAME)}`)] : [];

function thaiNames(text: string): Detail[] {
  const introduced = [...text.matchAll(THAI_INTRODUCTION)].flatMap(([, given = "", surname]) =>
    given.length < MIN_THAI_NAME ? fullThaiName(given, surname) : [name(given), ...fullThaiName(given, surname)],
  );
  const listed = [...text.matchAll(THAI_RUN)].flatMap(([, cue = "", run = "", surname]) => {
    const given = range(Math.min(run.length, 14), MIN_THAI_NAME - 1, -1)
      .map((length) => run.slice(0, length))
      .find((start) => GIVEN_NAMES.has(keyOf(start)));
    const isTitled = /คุณ|นาย|นาง/.test(cue);
    // Many given names are ordinary words too, so one counts alone only after a title.
    if (!given) return /นาย|นาง/.test(cue) ? fullThaiName(run, surname) : [];
    return [...(isTitled ? [name(given)] : []), ...(given === run ? fullThaiName(given, surname) : [])];
  });
  return [...introduced, ...listed];
}

export function asianNames(text: string): Detail[] {
  return [
    ...(/[\p{sc=Han}\p{sc=Katakana}]/u.test(text) ? [chineseNames, kanjiNames, otherJapaneseNames] : []),
    ...(/[가-힣]/.test(text) ? [koreanNames] : []),
    ...(/\p{sc=Thai}/u.test(text) ? [thaiNames] : []),
  ].flatMap((find) => find(text));
}
