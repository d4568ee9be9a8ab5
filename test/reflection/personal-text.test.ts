import { range } from "es-toolkit";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findPersonalText, maskPersonalText } from "../../src/reflection/personal-text.ts";

const rowsOf = (texts) =>
  [texts].flat().map((text) => ({ values: typeof text === "string" ? { text } : text, answer: "a" }));
const times = (count, text) => range(count).map((index) => `${text} ${index}`);

async function kindsIn(rows, copy, allowed = []) {
  const spans = await findPersonalText(`Route tickets that mention ${copy} to billing.`, rowsOf(rows), allowed);
  return spans.map(({ kind }) => kind);
}

const PERSONAL = {
  "person's name": [
    [times(30, "From Marisol Quenneville: I was charged twice for order"), "Marisol Quenneville"],
    [times(30, "From Marisol Quenneville: I was charged twice for order"), "quenneville"],
    [times(30, "From Marisol Quenneville: I was charged twice for order"), "Marisol"],
    [times(30, "From Tsholo Vorstenbosch: I was charged twice for order"), "Tsholo Vorstenbosch"],
    ["I spoke with Tsholo Vorstenbosch about the refund", "Tsholo Vorstenbosch"],
    ["hi this is marisol quenneville, my card is blocked", "Marisol Quenneville"],
    ["my name is tsholo vorstenbosch and my card is blocked", "vorstenbosch"],
    ["PLEASE CALL JOHN SMITH ABOUT THE CARD", "john smith"],
    ["The card of John A. Smith is blocked", "Smith, John"],
    ["Please ask Mr. Price about it", "Mr Price"],
    ["Mark Price was charged twice", "Mark Price"],
    ["Refund Siobhán O'Connor today", "siobhan oconnor"],
    ["Send it to Pieter van der Merwe please", "Pieter van der Merwe"],
    ["It is still broken.\nThanks,\nTsholo", "Tsholo"],
    [{ customer_name: "ケネヴィル" }, "ケネヴィル"],
    ["It went to Tamsin Holloway by mistake", "Holloway"],
    ["Le escribe Inmaculada Ferrándiz por un cobro doble", "inmaculada ferrandiz"],
    ["это дима соколов, верните деньги", "дима соколов"],
    ["收件人：欧阳雪梅", "欧阳雪梅"],
    ["남궁민지 주소 변경 부탁해요", "남궁민지"],
    ["Priya approved the refund last week", "Priya"],
    [{ customerName: "Hope Sparrow", text: "Where is it?" }, "Hope Sparrow"],
    ['{"first_name": "Tsholo", "plan": "Gold"}', "tsholo"],
    ["Guten Tag, hier ist Jürgen Oberhuber und meine Karte ist gesperrt.", "Jurgen Oberhuber"],
    ["Die Rechnung für Frau Oberhuber ist falsch.", "Oberhuber"],
    ["Bonjour, je m'appelle Aurélie Castagnède.", "Castagnede"],
    ["Здравствуйте, меня зовут Ольга Петрова, карта не работает", "Ольги Петровой"],
    ["Верните деньги Ивану Кузнецову", "Иван Кузнецов"],
    ["Клиент Загоруйко Тарас ждёт ответа", "ЗАГОРУЙКО ТАРАС"],
    ["Είμαι ο Γιώργος Παπαδόπουλος και χρεώθηκα δύο φορές", "ΓΙΩΡΓΟΥ ΠΑΠΑΔΟΠΟΥΛΟΥ"],
    ["مرحبا، اسمي أحمد الخطيب وبطاقتي لا تعمل", "لاحمد الخطيب"],
    ["أرجو إعادة المبلغ إلى فاطمة الزهراني", "فاطمة الزهراني"],
    ["שלום, שמי נועה לוינשטיין והכרטיס חסום", "נועה לוינשטיין"],
    ["נא להחזיר את הכסף לדוד כהן", "דוד כהן"],
    ["मेरा नाम राहुल शर्मा है और मेरा कार्ड बंद है", "राहुल शर्मा"],
    ["कृपया तन्वी अग्रवाल को पैसे लौटाएं", "तन्वी अग्रवाल"],
    ["我叫王小明，我的订单还没到", "王小明"],
    ["请把钱退给张伟的账户", "张 伟"],
    ["李先生说还没收到", "李先生"],
    ["山田太郎と申します。返金をお願いします", "山田 太郎"],
    ["担当の佐藤さんに伝えてください", "佐藤"],
    ["マリソル・ケネヴィルと申します", "マリソルケネヴィル"],
    ["안녕하세요 김민수입니다. 환불해 주세요", "김민수"],
    ["이지영 고객님의 카드가 정지되었습니다", "이지영의"],
    ["ผมชื่อสมชาย ใจดี ครับ บัตรใช้ไม่ได้", "สมชายใจดี"],
    ["กรุณาคืนเงินให้คุณสมศรีด้วย", "สมศรี"],
  ],
  "street address": [
    ["Deliver it to 14 Larkspur Lane, Leeds", "larkspur lane"],
    ["Deliver it to 221B Baker Street", "221b Baker St."],
    ["i live at 48 maple avenue and nothing came", "48 Maple Ave"],
    ["We moved to 7 Kestrel Close", "Kestrel Close"],
    ["Ich wohne in der Lindenstraße 12", "Lindenstrasse 12"],
    ["J'habite au 8 rue des Acacias", "rue des Acacias"],
    ["Neue Adresse: Am Mühlbach 7, Passau", "am muhlbach 7"],
    ["Bitte an Goethestr. 41 liefern", "Goethestraße 41"],
    ["Send it to PO Box 4417, Tulsa", "P.O. Box 4417"],
    ["Vivo en Calle Alcalá, 42", "calle alcala 42"],
    ["Доставка на ул. Гагарина, д. 15", "улица Гагарина 15"],
    ["Μένω στην οδό Ερμού 25", "Ερμού 25"],
    ["العنوان شارع التحرير ١٥", "شارع التحرير 15"],
    ["אני גר ברחוב הרצל 12", "רחוב הרצל 12"],
    ["पता 45 गांधी मार्ग है", "गांधी मार्ग"],
    ["地址是北京市朝阳区建国路88号", "建国路 88 号"],
    ["住所は東京都渋谷区神南1-2-3です", "神南１−２−３"],
    ["주소는 서울시 강남구 테헤란로 152 입니다", "테헤란로 152"],
    ["ที่อยู่ 99/1 ถนนสุขุมวิท กรุงเทพ", "ถนนสุขุมวิท"],
  ],
  postcode: [
    ["I am in LS6 2AB and nothing came", "ls62ab"],
    ["Ship to K1A 0B1", "K1A-0B1"],
    ["Adres: 1012 AB Amsterdam", "1012AB"],
    ["My postcode is 3056", "postcode 3056"],
  ],
  reference: [
    ["Where is ORD-48213?", "ord 48213"],
    ["Where is ORD-48213?", "48213"],
    [times(9, "Account 48213 was charged, try"), "48213"],
    ["The car is AB12 CDE", "AB12CDE"],
    ["The last four are 9034", "cards ending in 9034"],
    ["My booking is X7K9QP", "x7k9qp"],
    ["Booking reference QXRTPL is gone", "QXRTPL"],
    ["I was charged twice for order 104.", "order #104"],
    ["The card ending in 4821 is blocked", "cards ending 4821"],
    ["Ship to Springfield, IL 62704", "62704"],
    ["رقم الطلب ٤٨٢١٣", "48213"],
    ["订单号A48213还没到", "A48213"],
  ],
  handle: [
    ["ask @quietfox about it", "@QuietFox"],
    ["ask @quiet_fox92 about it", "quiet fox 92"],
    [times(9, "@marisol_q wrote"), "@marisol_q"],
    ["My username is grumblewort", "Grumblewort"],
  ],
  "web address": [
    ["See https://www.linkedin.com/in/quiet-fox", "linkedin.com/in/quiet-fox"],
    ["My website is quietfox.example.com and it is down", "quietfox.example.com"],
    ["https://shop.example/t/9fKq2x does not open", "shop.example/t/9fKq2x"],
  ],
  "e-mail address": [
    ["Write to jo.doe@example.org", "jo.doe at example.org"],
    ["Write to jo.doe@example.org", "JO.DOE"],
  ],
  "long number": [["اتصل على ٠٥٥١٢٣٤٥٦٧", "055 123 4567"]],
  "date of birth": [["I was born on 12 March 1987", "12 march 1987"]],
};

describe.each(Object.entries(PERSONAL))("finds a copied %s", (kind, cases) => {
  test.each(cases.map(([rows, copy]) => [copy, rows]))("%s", async (copy, rows) => {
    expect(await kindsIn(rows, copy)).toContain(kind);
  });
});

test.each(
  [
    ["I paid with Apple Pay and Google Pay", "Apple Pay or Google Pay"],
    ["My SEPA transfer from Western Union needs an IBAN", "SEPA, Western Union or an IBAN"],
    ["Visa Electron was declined on Monday, and Mastercard in April", "Visa Electron, Mastercard, Monday or April"],
    ["Hello from Sri Lanka, Jordan and New Zealand", "Sri Lanka, Jordan or New Zealand"],
    ["Does it work in El Salvador? It May Not Come To Pass", "El Salvador, or Come To Pass"],
    ["I am German and live in San Francisco", "German or San Francisco"],
    ["Upgrade me from Stallfern Plus to the Max Plan", "Stallfern Plus or the Max Plan"],
    ["Is the Grace Period part of Bill Pay?", "Grace Period or Bill Pay"],
    ["My Samsung Galaxy and iPhone 15 will not talk to Alexa", "Samsung Galaxy, iPhone 15 or Alexa"],
    ["I miss Spotify, and MS Teams is slow", "Spotify or MS Teams"],
    ["I was charged by Klarna and PayPal. Thanks, @PayPal", "Klarna or PayPal"],
    [times(5, "I pay from Banco Santander and it fails, try"), "Banco Santander"],
    [times(5, "Try").map((text) => `${text}: I pay from Banco Santander.`), "Banco Santander"],
    [{ product_name: "Nespresso Vertuo", plan_name: "プレミアム" }, "Nespresso Vertuo or プレミアム"],
    ["Mark Price was charged twice", "a price, or a mark"],
    ["My name is spelled wrong", "a name that is spelled wrong"],
    [times(4, "E40213 appears on screen"), "E40213"],
    [times(4, "Update fails with 0x80070005 on try"), "0x80070005"],
    ["It says error 50012, then HTTP 404", "error 50012 or HTTP 404"],
    ["I was charged twice for order 100.", "100 words"],
    ["I sent 10000 euros, then $12345, in 2024", "10000, $12345 or 2024"],
    ["My code is 12345", "1, 2, 3, 4, 5"],
    ["A 1080p video of my 1099-MISC, for COVID-19", "1080p, 1099-MISC or COVID-19"],
    ["I have 2 Google Drive accounts, and read about Wall Street", "Google Drive or Wall Street"],
    [times(5, "@ShopHelp @user where is it"), "@ShopHelp or @user"],
    ["I read https://shop.example/help/refunds and booking.com", "shop.example/help/refunds or booking.com"],
    ["Mail from no-reply@shop.example", "no reply"],
    ["Meine Rechnung ist falsch und die Kreditkarte wurde belastet.", "Meine Rechnung oder Kreditkarte"],
    ["Hat Peter Zugang? Ich habe dem Kunden Rechnungen geschickt.", "Zugang oder Kunden Rechnungen"],
    ["Hallo, Passwort vergessen. Neue Karte bitte, und Geld zurück.", "Passwort, Neue Karte oder Geld"],
    ["Es la primera vez que uso Mercado Pago en España", "la primera vez, Mercado Pago o España"],
    ["Оплата через Сбербанк Онлайн не прошла в России", "оплата, Сбербанк Онлайн, Россия"],
    ["Η κάρτα μου δεν λειτουργεί στην Ελλάδα τη Δευτέρα", "κάρτα, Ελλάδα, Δευτέρα"],
    ["بطاقتي لا تعمل في السعودية وأريد استرداد المبلغ", "السعودية أو استرداد المبلغ"],
    ["שלום, הכרטיס שלי חסום ואני רוצה החזר כספי", "הכרטיס שלי חסום או החזר כספי"],
    ["मेरा नाम गलत लिखा है और भुगतान विफल है", "गलत नाम या भुगतान विफल"],
    ["周末用支付宝买了黄金会员，余额不足，请马上退款，要一张发票", "周末、支付宝、黄金会员、余额、马上退款、一张发票"],
    ["お客様、アップル・ペイの仕様で千葉では返金できません", "お客様、アップル・ペイ、仕様、千葉、返金"],
    ["고객님, 이메일로 이미지와 정기적 신용카드 이유가 왔어요", "고객님, 이메일, 이미지, 정기적, 신용카드, 이유가"],
    ["ขอบคุณครับ บัตรเครดิต ใช้ไม่ได้ คุณช่วยคืนเงินได้ไหม", "บัตรเครดิต ใช้ไม่ได้ หรือ คืนเงิน"],
  ].map(([rows, copy]) => [copy, rows]),
)("passes %s", async (copy, rows) => {
  expect(await kindsIn(rows, copy)).toEqual([]);
});

test("passes a name that the user's prompt or a label has, and one that no row has", async () => {
  const row = "My broker is Charles Schwab";
  expect(await kindsIn(row, "Charles Schwab")).toContain("person's name");
  expect(await kindsIn(row, "Charles Schwab", ["charles_schwab"])).toEqual([]);
  expect(await kindsIn(row, "Jane Doe of 1 Elm Street")).toEqual([]);
});

test.each([
  ["history", { history: [{ role: "user", content: "I am Marisol Quenneville" }] }],
  ["feedback", { feedback: "Marisol Quenneville always means billing" }],
  ["a column for the metric", { columns: { agent: "Marisol Quenneville" } }],
  ["a field of the answer", { answer: { payee: "Marisol Quenneville" } }],
])("finds a name from a row's %s", async (_name, more) => {
  const rows = [{ values: { text: "Hello" }, answer: "a", ...more }];
  expect(await maskPersonalText("Pay Marisol Quenneville.", rows, [])).toBe("Pay [person's name].");
});

test("finds a name whatever its case, spacing and punctuation", async () => {
  const names = ["Marisol Quenneville", "Ольга Петрова", "Γιώργος Παπαδόπουλος"];
  const cases = [
    (text) => text,
    (text) => text.toUpperCase(),
    (text) => text.toLowerCase(),
    (text) => text.normalize("NFD"),
  ];
  const gap = fc.constantFrom("", " ", "  ", "\n", "_", "-", ".", ", ", "\u00a0", "\u200b", "** **");
  const property = fc.asyncProperty(
    fc.constantFrom(...names),
    fc.constantFrom(...cases),
    gap,
    async (name, recase, gap) => {
      expect(await kindsIn(`${name}: where is my card?`, recase(name).replace(" ", gap))).toContain("person's name");
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("masks each detail once, and leaves the rest as it is", async () => {
  const rows = rowsOf(["From Marisol Quenneville: send ORD-48213 to 14 Larkspur Lane", "我叫王小明"]);
  expect(await maskPersonalText("😀 Marisol Quenneville’s ord 48213 (14 Larkspur Lane), 是王小明的", rows, [])).toBe(
    "😀 [person's name]’s [reference] ([street address]), 是[person's name]的",
  );
});
