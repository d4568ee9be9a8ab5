import { html } from "./markup.ts";

export const STYLE = html`
:root {
  --page: #f7f7f5; --card: #fff; --ink: #1d2125; --soft: #59616a; --line: #dfe1e2; --wash: #eeefee; --faint: #8b939b;
  --accent: #2b59ad; --good: #17693f; --good-wash: #dff3e6; --bad: #a92d26; --bad-wash: #fce7e4; --unsure: #835500;
  --unsure-wash: #fbf0d5; --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
  --sans: Inter, system-ui, -apple-system, "Segoe UI", sans-serif;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #131619; --card: #1b1f23; --ink: #e4e7ea; --soft: #a2abb4; --line: #30363c; --wash: #282e34; --faint: #737d87;
    --accent: #8db3f7; --good: #76d29e; --good-wash: #173626; --bad: #f59c93; --bad-wash: #432220; --unsure: #e9c068;
    --unsure-wash: #3a2f14;
  }
}

* { box-sizing: border-box; margin: 0; }
html { background: var(--page); color: var(--ink); -webkit-text-size-adjust: 100%; }
body {
  max-width: 56rem; margin: auto; padding: 3rem 1.5rem; overflow-wrap: anywhere;
  font: 1rem/1.55 var(--sans);
}
h1 { font-size: 2rem; line-height: 1.25; letter-spacing: -.02em; font-weight: 650; }
h2 { font-size: 1.3rem; letter-spacing: -.01em; font-weight: 650; margin-bottom: .4rem; }
h3 { font-size: 1rem; font-weight: 650; }
section { margin-top: 3.25rem; scroll-margin-top: 1rem; }
section > h3 { margin: 1.5rem 0 .6rem; }
ol { list-style: none; padding: 0; }
code { font: .86em var(--mono); background: var(--wash); padding: .12em .4em; border-radius: 4px; }
a { color: var(--accent); text-underline-offset: .25em; text-decoration-color: var(--line); }
a:hover { text-decoration-color: currentColor; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; border-radius: 4px; }
nav { display: flex; flex-wrap: wrap; gap: .4rem 1.25rem; margin-top: 1.25rem; font-size: .9rem; }
footer { margin-top: 3.5rem; padding-top: 1rem; border-top: 1px solid var(--line); }
.small, dt, .count { color: var(--soft); font-size: .85rem; font-weight: 400; }
:is(.prompt, table, ol, dl, details) + .small { margin-top: .5rem; }
.intro { color: var(--soft); max-width: 44rem; margin-bottom: 1rem; }
.good { color: var(--good); } .bad { color: var(--bad); }
.together { white-space: nowrap; }
.unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); white-space: nowrap; }
.text { white-space: pre-wrap; unicode-bidi: plaintext; tab-size: 4; overflow: clip; overflow-clip-margin: .25em; }
.whole { -webkit-user-select: all; user-select: all; }
.card, .verdict, .prompt, .rows, .list { background: var(--card); border: 1px solid var(--line); border-radius: 10px; }
.badge {
  color: var(--tone, var(--accent)); background: var(--tone-wash, var(--wash)); padding: .25em .8em; border-radius: 1em;
  font-size: .72rem; font-weight: 650; letter-spacing: .06em; text-transform: uppercase; white-space: nowrap;
}

.verdict { margin-top: 1.5rem; padding: 1.5rem 2rem; }
.verdict .badge { font-size: .8rem; }
.is-good { --tone: var(--good); --tone-wash: var(--good-wash); }
.is-bad { --tone: var(--bad); --tone-wash: var(--bad-wash); }
.is-unsure { --tone: var(--unsure); --tone-wash: var(--unsure-wash); }
.lead { font-size: 1.35rem; line-height: 1.4; letter-spacing: -.01em; margin: .75rem 0 1.25rem; }
figure { margin: 1rem 0 1.25rem; } figcaption { text-align: center; text-wrap: balance; margin-top: .25rem; }
svg { display: block; width: 100%; fill: var(--ink); }
.interval { height: 78px; font-size: 14px; }
.interval .end { stroke: var(--card); stroke-width: 10; stroke-linejoin: round; paint-order: stroke; }
.interval .range { stroke: var(--tone); stroke-width: 8; stroke-linecap: round; opacity: .4; }
.interval circle { fill: var(--tone); stroke: var(--card); stroke-width: 2; }
.interval .gain { fill: var(--tone); font-size: 16px; font-weight: 650; }
.axis, .grid { stroke: var(--line); } .zero, .leader { stroke: var(--faint); }
.tick { fill: var(--soft); font-size: 12px; }
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(8rem, 1fr)); gap: 1rem; }
.figures strong { display: block; font-size: 1.5rem; line-height: 1.3; font-weight: 600; letter-spacing: -.02em; }
.verdict > h3, .outcome-facts { border-top: 1px solid var(--line); margin-top: 1.25rem; padding-top: 1.25rem; }
.verdict > h3 { font-size: .9rem; margin-bottom: .6rem; }
.figures .small { display: block; }
:is(.outcome-facts, .terms) > div { display: grid; grid-template-columns: 5.5rem minmax(0, 1fr); align-items: baseline; }
:is(.outcome-facts, .terms) > div + div { margin-top: .35rem; }
.outcome-facts code { display: inline-block; font-size: .8em; }

.prompt { padding: 1rem 1.25rem; font: .875rem/1.7 var(--mono); }
del, ins { border-radius: 3px; padding: .1em 0; }
del { color: var(--bad); background: var(--bad-wash); text-decoration-thickness: 1px; }
ins { color: var(--good); background: var(--good-wash); text-decoration: underline 1px; text-underline-offset: .25em; }
.diff del + ins { margin-inline-start: .4em; } .break::before { content: "↵"; }
.fold > summary {
  margin: .4rem 0; padding: .25rem .75rem; border-radius: 6px; background: var(--wash); white-space: normal;
  font: .82rem/1.7 var(--sans); direction: ltr;
}
.fold[open] { color: var(--soft); }
.tally-of-changes { margin-bottom: .4rem; }
.pair { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 1rem; }
.pair h3 { margin-bottom: .4rem; }
summary { cursor: pointer; color: var(--accent); font-size: .9rem; padding: .5rem 0; }
summary::marker { color: var(--faint); }

.card { padding: 1.1rem 1.25rem .6rem; margin-top: .75rem; }
.card > header { display: flex; justify-content: space-between; gap: .25rem 1.5rem; margin-bottom: .5rem; }
.tally { flex: 0 0 9.5rem; font-size: .9rem; text-align: end; }
.bar { height: 6px; margin-top: .2rem; }
.bar .track { fill: var(--wash); } .bar .before { fill: var(--faint); } .bar .after { fill: var(--accent); } .bar .good { fill: var(--good); }
:is(.rows, .list) > li + li { border-top: 1px solid var(--line); }
.rows > li { padding: .9rem 1.25rem; }
:is(.card, .verdict) .rows { border-width: 1px 0 0; border-radius: 0; }
:is(.card, .verdict) .rows > li { padding-inline: 0; }
.source { font: .78rem/1.8 var(--mono); color: var(--soft); }
.rows dl { display: grid; grid-template-columns: repeat(3, minmax(0, 1fr)); gap: .5rem 1.25rem; margin-top: .6rem; font-size: .92rem; }
.outcome { white-space: nowrap; font-weight: 600; margin-inline-start: .2rem; }
.rows .double { grid-column: span 2; }

table { width: 100%; border-collapse: collapse; font-size: .92rem; font-variant-numeric: tabular-nums; }
th, td { padding: .55rem 0 .55rem 1.5rem; border-bottom: 1px solid var(--line); text-align: end; font-weight: 400; }
tbody :is(th, td) { vertical-align: baseline; }
th:first-child { text-align: start; padding-inline-start: 0; }
thead th { color: var(--soft); font-size: .85rem; overflow-wrap: normal; vertical-align: bottom; }
td { white-space: nowrap; } td:has(.bar) { width: 21%; }
td .bar { width: 100%; min-width: 0; contain: inline-size; }
.fields { table-layout: fixed; margin-top: .6rem; font-size: .88rem; }
.fields :is(th, td) { padding: .35rem .5rem; text-align: start; white-space: normal; }
.fields th:first-child { padding-inline-start: 0; }
.fields thead th { vertical-align: top; } .fields .outcome { display: block; margin: 0; }
.fields tbody th { font: .8rem/1.5 var(--mono); }
.fields i { color: var(--soft); } .fields .text { unicode-bidi: isolate; } .sign { margin-inline-end: .35em; }
.fields .right .sign { color: var(--good); }
.fields .wrong { background: var(--bad-wash); } .wrong .sign { color: var(--bad); }
.fields .differs { background: var(--unsure-wash); } .differs .sign { color: var(--unsure); }
.remark { margin-top: .4rem; white-space: pre-line; }
.fields ~ details > summary { padding-bottom: 0; font-size: .82rem; }

.plot .name { font: 12px var(--mono); stroke: var(--page); stroke-width: 3; paint-order: stroke; }
.plot circle { fill: var(--faint); fill-opacity: .75; stroke: var(--page); }
.plot .winner { fill: var(--accent); font-weight: 700; }
.plot circle.start { fill: var(--page); stroke: var(--ink); stroke-width: 2; }
.narrow { display: none; max-width: 26rem; margin: auto; }
.list > li { padding: .1rem 1.25rem; } .list > li > p { padding: .5rem 0; font-size: .9rem; }
.list summary { color: inherit; } .list bdi { margin-inline-end: .5em; }
 .list .prompt { margin: .5rem 0 1rem; background: var(--page); }
.candidate {
  display: inline-grid; grid-template-columns: minmax(0, 1fr) 14.5rem 8.5rem 5rem; gap: 0 .75rem; width: calc(100% - 1.5rem);
  font-variant-numeric: tabular-nums;
}
.who code { display: inline-block; min-width: 2.8em; margin-inline-end: .3em; text-align: center; }
.candidate > :not(.who) { text-align: end; color: var(--soft); }
.notes { padding-inline-start: 1.25rem; } .notes li + li { margin-top: .35rem; }

@media screen {
  .prompt:not(.diff) { max-height: 70vh; overflow: hidden auto; }
}
@media screen and (max-width: 44rem) {
  body { padding: 1.5rem 1rem; }
  h1 { font-size: 1.6rem; } .lead { font-size: 1.15rem; } section { margin-top: 2.5rem; }
  .verdict, .card, .prompt, .rows > li, .list > li { padding-inline: .9rem; }
  .pair, :is(.outcome-facts, .terms) > div, .rows dl { grid-template-columns: minmax(0, 1fr); }
  .rows .double { grid-column: auto; } :is(.outcome-facts, .terms) > div + div, .terms { margin-top: .6rem; }
  .card > header { flex-direction: column; } .tally { flex: none; text-align: start; }
  table, thead th { font-size: .82rem; } th, td { padding-inline-start: .6rem; } td:has(.bar) { width: 20%; }
  .prompt { font-size: .8rem; }
  .fields tr { display: flex; flex-wrap: wrap; } .fields tr > * { flex: 1 1 0; min-width: 0; padding-inline: .3rem; }
  .fields tr > th:first-child { flex-basis: 100%; border: 0; padding-bottom: .1rem; }
  .fields tr > :nth-child(2) { padding-inline-start: 0; }
  .wide { display: none; } .narrow { display: block; }
  .candidate { display: inline-flex; flex-wrap: wrap; } .who { width: 100%; } .candidate > :not(.who) { font-size: .78rem; }
}
@media print {
  :root { --page: #fff; font-size: 13px; -webkit-print-color-adjust: exact; print-color-adjust: exact; }
  body { max-width: none; padding: 0; }
  nav, .on-screen { display: none; }
  h2, h3, .intro, summary { break-after: avoid; }
  figure, tr, .card, .rows > li, .figures { break-inside: avoid; }
  #prompt { display: flex; flex-direction: column; } .whole-winner { order: 1; }
  .fold > summary { list-style: none; break-after: auto; }
  .fields ~ details:not([open]) { display: none; }
  .prints::details-content { content-visibility: visible; }
}
`;
