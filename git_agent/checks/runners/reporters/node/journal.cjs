// What the reporters for node:test, Jest, Vitest and Mocha share.
'use strict';
// Bound now, because tests replace such functions with mocks.
const { existsSync, openSync, readFileSync, writeSync } = require('fs');
const { stringify } = JSON;

const folder = process.env.GIT_AGENT_RESULTS;
const selection = `${folder}/only.json`;
const only = existsSync(selection) ? new Set(JSON.parse(readFileSync(selection, 'utf8')).files) : null;
const MISSING_MODULE = /Cannot find (module|package)|does not provide an export|Failed to (load|resolve) /;
const MISSING_NAME = /^(ReferenceError|TypeError)\b.* is not (defined|a function|a constructor)/;
const sources = new Map();
let descriptor;

function add(entry) {
  // Half a surrogate pair is not valid JSON for the reader.
  const whole = (_, value) => (typeof value === 'string' ? Buffer.from(value).toString() : value);
  writeSync(descriptor, `${stringify(entry, whole)}\n`);
}

// Starts the journal, and silences any runner that the tests start. `complete` is asked at exit.
function claim(runner, complete, { keepExitCode = false } = {}) {
  delete process.env.GIT_AGENT_RESULTS;
  descriptor = openSync(`${folder}/${process.pid}-${process.hrtime.bigint()}.jsonl`, 'wx');
  add({ runner });
  const { emit } = process;
  process.emit = function (event, ...rest) {
    const heard = emit.call(this, event, ...rest);
    if (event === 'exit') {
      const done = Boolean(complete());
      const hide = done && !keepExitCode;
      add({ complete: done, code: hide ? Number(process.exitCode || 0) : 0 });
      if (hide) process.exitCode = 0;
    }
    return heard;
  };
}

function source(file) {
  if (!sources.has(file)) {
    const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
    sources.set(file, { text, templates: templatesIn(text) });
  }
  return sources.get(file);
}

// Titles with placeholders, as in `test.each(...)('adds %i')` or `test('adds ' + n)`, the most specific first.
function templatesIn(text) {
  const titles = text.matchAll(/(?:\b(?:it|test)(?:\.\w+)*|[)`])\(\s*(['"`])(.{1,300}?)\1\s*,/g);
  const sums = text.matchAll(/\b(?:it|test)(?:\.\w+)*\(\s*((['"])([^'"\n]*)\2\s*\+.{1,300}?)\s*,\s*(?:async|function|[({]|\w+ =>)/g);
  return [...titles]
    .map(([, , title]) => ({ title, parts: title.split(/%[sdifjop#$]|\$\{.*?\}|\$[\w.#]+/) }))
    .concat([...sums].map(([, title, , start]) => ({ title, parts: [start, ''] })))
    .filter(({ parts }) => parts.length > 1)
    .sort((a, b) => b.parts.join('').length - a.parts.join('').length);
}

function fits(title, parts) {
  let at = 0;
  const inOrder = parts.every((part) => (at = title.indexOf(part, at)) >= 0 && (at += part.length) >= 0);
  return inOrder && title.startsWith(parts[0]) && title.endsWith(parts[parts.length - 1]);
}

// `titles` is empty for a whole file. `trace` is an error's message followed by its stack.
function record(file, titles, outcome, trace = '') {
  const plain = trace.replace(/\x1b\[[\d;]*m/g, '');
  const frames = plain.split('\n').filter((line) => /^\s+at .*:\d+:\d+/.test(line));
  const url = require('url').pathToFileURL(file).href;
  const own = frames.filter((frame) => frame.includes(`${file}:`) || frame.includes(`${url}:`));
  const message = plain.split(/\n\s+at /)[0].slice(0, 2000);
  const missing = MISSING_MODULE.test(message.split('\n')[0]) || (MISSING_NAME.test(message) && own[0] === frames[0]);
  const title = titles.length ? titles[titles.length - 1] : '';
  const { text, templates } = source(file);
  const literal = !templates.length || [...'\'"`'].some((quote) => text.includes(quote + title + quote));
  const template = title && !literal && templates.find(({ parts }) => fits(title, parts));
  add({
    result: {
      file,
      titles,
      outcome: outcome === 'failed' && missing ? 'error' : outcome,
      name: template ? template.title : title,
      templated: Boolean(template),
      message,
      line: own.length ? Number(/:(\d+):\d+\)?\s*\{?$/.exec(own[own.length - 1])?.[1] || 0) : 0,
    },
  });
}

function traceOf(error) {
  const stack = String(error?.stack || '');
  const message = String(error?.message ?? error ?? '');
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}

// Drops the options that `unwanted` matches, each with its value, and adds ours.
function setOptions(unwanted, ours) {
  const words = process.argv.splice(2);
  const rest = words.includes('--') ? words.splice(words.indexOf('--')) : [];
  const isValue = (word, at) => /^(\d+|true|false)$/.test(word) && unwanted.test(words[at - 1] || '');
  process.argv.push(...words.filter((word, at) => !unwanted.test(word) && !isValue(word, at)), ...ours, ...rest);
}

module.exports = { claim, only, record, setOptions, source, traceOf };
