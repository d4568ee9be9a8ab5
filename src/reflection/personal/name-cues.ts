/** The words that stand before a name, or inside one, in the scripts that put spaces between words. */
import { keyOf } from "./folding.ts";

const phrases = (list: string): ReadonlySet<string> => new Set(list.split(",").map(keyOf));

/** What follows these is nearly always a name. */
export const INTRODUCTIONS = phrases(`
  mr, mrs, mx, prof, my name is, my name's, first name, last name, full name, surname, given name, family name,
  customer name, client name, patient name, contact name, sender name, employee name, cardholder name,
  herr, herrn, mein name ist, ich heiße, vorname, nachname, monsieur, madame, mme, m'appelle, mon nom est, prénom,
  señor, señora, sra, me llamo, mi nombre es, apellido, senhor, senhora, me chamo, meu nome é, signor, signora,
  mi chiamo, mijn naam is, meneer, mevrouw, nazywam się, benim adım, nama saya, tên tôi là,
  меня зовут, моё имя, фио, фамилия, господин, госпожа, мене звати, ονομάζομαι, με λένε, λέγομαι, κύριος, κυρία,
  اسمي, أنا اسمي, الاسم, السيد, السيدة, الأستاذ, الدكتور, שמי, קוראים לי, מר, גברת,
  मेरा नाम, श्री, श्रीमती, सुश्री`);

/** These are titles only as written here: compare "MS Teams" and "I miss Spotify". */
export const TITLES: ReadonlySet<string> = new Set(["Ms", "Miss", "Dr", "Sir", "Frau", "Sr", "Pan", "Pani"]);

/** What follows these may be a name, or a company. */
export const GREETINGS = phrases(`
  from, dear, hi, hello, hey, thanks, thank you, regards, sincerely, cheers, best, signed, i am, i'm, this is, cc, attn,
  name, named, customer, client, patient, sender, author, agent, recipient, contact, cardholder, holder,
  wife, husband, son, daughter, mother, father, brother, sister, friend, colleague, manager, mum, mom, dad, ex, partner,
  hallo, grüße, grüßen, gruß, ich bin, hier ist, hier spricht, kunde, kundin, bonjour, cordialement, merci, je suis, nom,
  hola, saludos, gracias, soy, nombre, olá, obrigado, obrigada, nome, ciao, saluti, sono, groeten,
  от, это, уважением, здравствуйте, спасибо, клиент, имя, από, είμαι, πελάτης, ευχαριστώ, όνομα,
  أنا, معكم, العميل, تحياتي, אני, מדבר, מדברת, הלקוח, בברכה, मैं, ग्राहक, नाम`);

/** English and German put no article before a person's name, but do before a product or a noun. */
export const ARTICLES = phrases(`
  the, a, an, my, your, our, their, its, der, die, das, den, dem, des, ein, eine, einen, einem, einer, kein, keine,
  mein, meine, meinen, meinem, meiner, ihre, unser, unsere, zum, zur, beim, vom`);

export const PRODUCT_FIELDS = phrases(`
  product name, plan name, item name, brand name, app name, company name, merchant name, bank name, file name`);

/** German capitalizes every noun, so there a capital says little. */
export const GERMAN_WORDS = phrases(`
  der, das, und, ist, nicht, ich, ein, eine, mein, meine, wurde, bitte, kann, habe, wird, oder, mit, für, auf, wenn`);

export const PARTICLES = phrases(`
  van, von, der, den, de, del, della, di, da, dos, du, la, le, bin, ibn, al, el, بن, بنت, ابن, أبو, عبد, בן, בת`);
