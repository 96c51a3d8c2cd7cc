// Listens to node:test inside each test file's own process. A `--test-reporter` would clash with the
// command's own, and would see a file that calls `process.exit(0)` as a test that passed.
'use strict';
const { EventEmitter } = require('events');
const { existsSync, realpathSync } = require('fs');
const { Readable } = require('stream');
const journal = require('./journal.cjs');

const main = existsSync(process.argv[1] || '') ? realpathSync(process.argv[1]) : '';
const titles = [];
let claimed, stream, crash, ranOut, planned;
let results = 0;
let unfinished = 0;

function claim(keepExitCode) {
  claimed = true;
  process.on('uncaughtExceptionMonitor', (error) => (crash = crash || journal.traceOf(error)));
  process.on('beforeExit', () => (ranOut = true));
  journal.claim('node:test', complete, { keepExitCode });
}

function complete() {
  if (results) return (planned || ranOut) && unfinished <= 0;
  const failed = Boolean(crash || process.exitCode);
  if (failed) journal.record(main, [], 'error', crash);
  // A plain script of assertions is a test to `node --test`; one that only exits is not.
  else if (ranOut && !stream && /\bassert\b/.test(journal.source(main).text)) journal.record(main, [], 'passed');
  return Boolean(crash || ranOut);
}

function finished(passed, data) {
  const error = data.details?.error;
  const isSuite = data.details?.type === 'suite';
  const path = [...titles.slice(0, data.nesting), String(data.name)];
  const file = titles.file || main;
  const trace = passed ? '' : journal.traceOf(error?.cause ?? error);
  if (isSuite && !data.skip && (passed || error?.failureType === 'subtestsFailed')) return;
  results += 1;
  if (existsSync(data.name) && realpathSync(data.name) === file) return journal.record(file, [], 'error', trace);
  const notRun = isSuite || ['hookFailed', 'cancelledByParent'].includes(error?.failureType);
  let outcome = passed ? 'passed' : notRun ? 'error' : 'failed';
  if (data.todo || data.expectFailure) outcome = passed && data.todo ? 'skipped' : 'xfailed';
  journal.record(file, path, data.skip ? 'skipped' : outcome, trace);
}

function heard(type, data, shared) {
  if (type === 'test:enqueue') unfinished += data.nesting === 0;
  if (type === 'test:plan') planned = data.nesting === 0;
  if (type === 'test:start') {
    titles[data.nesting] = String(data.name);
    if (shared && data.nesting === 0) titles.file = data.file;
  }
  if (type === 'test:pass' || type === 'test:fail') {
    unfinished -= data.nesting === 0;
    finished(type === 'test:pass', data);
  }
}

exports.attach = function () {
  const child = Boolean(process.env.NODE_TEST_CONTEXT);
  const shared = /test-isolation[= ]none/.test(process.execArgv.join(' '));
  if (!child && !shared && process.execArgv.includes('--test')) return;
  if (child && journal.only && !journal.only.has(main)) process.exit(0);
  if (child || shared) claim(true);
  Readable.prototype.emit = function (type, ...rest) {
    if (typeof type === 'string' && type.startsWith('test:') && this.constructor.name === 'TestsStream') {
      // A script that hands files to `run()` leaves the reporting to their processes.
      if (!stream && !claimed && !existsSync(String(rest[0]?.name))) claim(false);
      stream = stream || this;
      if (claimed && stream === this) heard(type, rest[0], shared);
    }
    return EventEmitter.prototype.emit.call(this, type, ...rest);
  };
};
