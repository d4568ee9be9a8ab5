/** Finds street addresses and postcodes. */
import type { Detail } from "./detail.ts";
import { fold, listed } from "./folding.ts";
import { isInDictionary } from "./lexicon.ts";

/** Matches any of the words, in lower case, capitalized or in capitals. */
const anyCase = (words: string): string =>
  `(?:${listed(words)
    .flatMap((word) => [word, word.charAt(0).toUpperCase() + word.slice(1), word.toUpperCase()])
    .join("|")})`;

const NUMBER = String.raw`\d{1,5}[A-Za-z]?(?![\p{L}\d])`;
const START = String.raw`(?<![\p{L}\p{M}\d])`;
const CAPITALIZED = String.raw`(?:\p{Lu}[\p{L}'’-]{0,30}|\d{1,3}(?:st|nd|rd|th))`;
const SMALL = String.raw`(?!(?:the|a|an|on|in|at|to|of|my|down|up|by|for|from|and) )\p{Ll}{2,30}`;
const LINK = "(?:(?:de|du|des|la|le|les|del|los|las|da|do|dos|das|di|della|dei) |[dl]['’]){0,3}";
const NUMBER_BEFORE = `(?:(?<before>${NUMBER}),? )?`;
const NUMBER_AFTER = String.raw`(?:,? (?:(?:[Nn][or°º]|д|дом|буд|رقم)\.? ?)?(?<after>${NUMBER}))?`;

const STREET = anyCase("street road avenue lane boulevard crescent terrace parkway mews st rd ave ln blvd marg nagar");
/** These are everyday words too. */
const OTHER_STREET =
  "(?<!Google |Hard |Flash |USB )(?:Drive|Dr|Court|Ct|Place|Pl|Way|Close|Square|Circle|Gardens|Grove|Row|Walk|Trail|Highway)";
const STREET_FIRST = `(?:${anyCase(`
  rue avenue boulevard allée impasse chemin quai calle avenida av paseo plaza carrer rua travessa viale piazza corso
  ul ulica jalan jl ул улица улице улицу проспект проспекте переулок вул вулиця οδός οδό οδού λεωφόρος λεωφόρο`)}|Via)`;
const STREET_ENDING =
  "(?:stra(?:ß|ss)e|str|weg|gasse|platz|allee|damm|ufer|straat|laan|gracht|plein|gatan|vägen|gade|vej|veien|katu)";
const STREET_LAST = anyCase("straße strasse str weg allee platz sokak sokağı caddesi cad utca улица проспект переулок");

/** `street` is the street's `name` with its type. `before` or `after` is the number of the house. */
const ADDRESSES = [
  String.raw`${START}${NUMBER_BEFORE}(?<street>(?<name>${CAPITALIZED}(?: ${CAPITALIZED}){0,2}) ${STREET})(?!\p{L})`,
  String.raw`${START}(?<before>${NUMBER}),? (?<street>(?<name>${SMALL}(?: ${SMALL})?) ${STREET})(?!\p{L})`,
  String.raw`${START}(?<before>${NUMBER}),? (?<street>(?<name>${CAPITALIZED}(?: ${CAPITALIZED}){0,2}) ${OTHER_STREET})(?!\p{L})`,
  String.raw`${START}${NUMBER_BEFORE}(?<street>${STREET_FIRST}(?:\. ?| )(?<name>${LINK}${CAPITALIZED}(?: ${LINK}${CAPITALIZED}){0,2}))${NUMBER_AFTER}`,
  String.raw`${START}(?<street>${STREET_FIRST}(?:\. ?| )(?<name>${LINK}\p{Ll}{4,30})),? (?:д\.? ?)?(?<after>${NUMBER})`,
  String.raw`${START}(?<street>(?<name>[Pp]\.? ?[Oo]\.? ?[Bb][Oo][Xx]|Postfach)) (?<after>${NUMBER})`,
  String.raw`${START}(?<street>(?<name>\p{L}[\p{L}-]{2,30})${STREET_ENDING})\.? (?<after>${NUMBER})`,
  String.raw`${START}(?<street>(?<name>${CAPITALIZED}) ${STREET_LAST})\.?,? (?:No[.:]? ?|д\.? ?)?(?<after>${NUMBER})`,
  String.raw`${NUMBER_BEFORE}[بב]?(?<street>(?:(?<!ال)شارع|طريق(?= ال)|רחוב|שדרות|רח['׳]) (?<name>(?:(?:الملك|الأمير|الشيخ|בן) )?[\p{L}\p{M}]{3,20}))${NUMBER_AFTER}`,
  String.raw`${START}${NUMBER_BEFORE}(?<street>(?<name>\p{sc=Devanagari}{2,20}(?: \p{sc=Devanagari}{2,20})??) (?:मार्ग|रोड|नगर|गली|कॉलोनी|विहार))`,
  String.raw`(?<street>(?<name>\p{sc=Han}{2})(?:大道|大街|胡同|[路街巷弄]))(?:\p{sc=Han}段)? ?(?<after>\d{1,5}) ?[号號弄]`,
  String.raw`[区市町村郡](?<street>(?<name>(?:(?![区市])[\p{sc=Han}ヶノ]){1,5}))(?<after>\d{1,2}(?:丁目|-)\d{1,3})`,
  String.raw`(?<street>(?<name>\p{sc=Han}{2})[\d一二三四五六七八九]丁目)(?<after>\d{1,3})?`,
  String.raw`(?<=[시구군읍면] )(?<street>(?<name>[가-힣\d]{2,8})[로길]) ?(?<after>\d{1,4})`,
  String.raw`(?<street>(?<name>[가-힣]{2,8})(?<!으)[로길]) ?(?<after>\d{1,4})(?=번?길|번지|[,.]|$|-\d| \d+[동층호])`,
  String.raw`(?:(?<before>\d{1,4}(?:/\d{1,4})?) )?(?<street>(?:ถนน|ซอย|ถ\.|ซ\.) ?(?<name>\p{sc=Thai}{3,20}))(?: (?<after>\d{1,3}))?`,
].map((source) => new RegExp(source, "gu"));

/** Most texts have no word for a street, which is far quicker to see than that they have no address. */
const HAS_STREET = new RegExp(
  String.raw`${START}(?:${STREET}|${OTHER_STREET}|${STREET_FIRST}|${STREET_LAST}|${anyCase("box postfach")})(?!\p{L})|${STREET_ENDING}\.? \d|[\u0590-\uffff](?<=\p{L})`,
  "u",
);

/** Once an address is announced, a name and a number are enough, as in "Address: Am Anger 7". */
const ANNOUNCED_ADDRESS = new RegExp(
  `${anyCase("address adresse anschrift adres dirección endereço indirizzo адрес адресу διεύθυνση live living")}` +
    `(?:"?:| is| ist| at)[ "]+${NUMBER_BEFORE}(?<street>(?<name>${CAPITALIZED}(?: ${LINK}${CAPITALIZED}){0,2}))${NUMBER_AFTER}`,
  "gu",
);

/** German joins the word for a street to its name, and often shortens it. */
const spellingsOf = (address: string): string[] =>
  ["str", "strasse"].map((ending) => address.replace(/str(?:a(?:ß|ss)e)?(?= \d|$)/i, ending));

function streetsIn(text: string): Detail[] {
  const patterns = [ANNOUNCED_ADDRESS, ...(HAS_STREET.test(text) ? ADDRESSES : [])];
  return patterns
    .flatMap((pattern) => [...text.matchAll(pattern)])
    .flatMap(({ groups = {} }): Detail[] => {
      const { street = "", name = "", before, after } = groups;
      const kind = "street address";
      // With no number, "Wall Street" is no one's address, and a street that many rows name is a branch or a topic.
      if (!before && !after)
        return street === name || fold(name).trim().split(" ").every(isInDictionary)
          ? []
          : [{ kind, text: street, mustBeRare: true }];
      const forms = before ? [`${before} ${street}`, `${before} ${name}`] : [`${street} ${after}`, `${name} ${after}`];
      // With no word for a street, only the number makes it an address.
      return [...forms, ...(street === name ? [] : [street])]
        .flatMap(spellingsOf)
        .map((form) => ({ kind, text: form }));
    });
}

/** British, Canadian, Dutch and Polish. Those of five digits or more are found as numbers. */
const POSTCODE =
  /\b(?:[a-z]{1,2}\d[a-z\d]? ?\d(?!st|nd|rd|th|[kmgt]b|[ap]m)[abd-hjlnp-uw-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d)\b/gi;
const POSTCODE_IN_CAPITALS =
  /\b(?:[1-9]\d{3} ?(?![KMGT]B|[AP]M|U[KS]|EU)[A-Z]{2}(?=,? \p{Lu}|[,.]|$)|\d\d-\d{3}(?= \p{Lu}))/gu;
const SHORT_POSTCODE = /(?:post(?:al)?[ _]?code|zip|plz)\W{1,4}(?:is )?(\d{4})\b/gi;

export function addressesIn(text: string): Detail[] {
  const kind = "postcode";
  return [
    ...streetsIn(text),
    ...[POSTCODE, POSTCODE_IN_CAPITALS]
      .flatMap((pattern) => text.match(pattern) ?? [])
      .map((code): Detail => ({ kind, text: code })),
    ...Array.from(text.matchAll(SHORT_POSTCODE), ([, code = ""]): Detail => ({ kind, text: code, needsMarker: true })),
  ];
}
