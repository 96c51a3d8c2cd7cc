// Listens to Mocha's runner. It takes only one reporter, and that stays the command's own.
'use strict';
const { existsSync, realpathSync } = require('fs');
const journal = require('./journal.cjs');

let claimed, complete;
let unloaded = 0;

// Mocha may start a second process to run the tests, so the first cannot claim the journal at once.
function begin(mocha) {
  if (!claimed) journal.claim('mocha', () => complete);
  claimed = true;
  Object.assign(mocha.options, { bail: false, fullTrace: true }); // Else stacks have relative paths.
  mocha.suite.bail(false);
}

function record(test, outcome, error) {
  // A file that throws inside `describe` leaves that group open around the files after it.
  let foreign = 0;
  for (let group = test.parent; group?.file; group = group.parent) foreign += group.file !== test.file;
  journal.record(test.file || '', test.titlePath().slice(foreign), outcome, error ? journal.traceOf(error) : '');
}

// Every file is loaded, since any may hold hooks for all.
function narrow(suite) {
  suite.tests = suite.tests.filter((test) => journal.only.has(test.file));
  suite.suites.forEach(narrow);
}

function failed(what, error) {
  record(what, what.type === 'hook' ? 'error' : 'failed', error);
  if (what.type === 'hook') what.parent.eachTest?.((test) => test.state || record(test, 'error', error));
}

// Nothing where it lies in an archive, as under Yarn's Plug'n'Play.
function library() {
  const program = existsSync(process.argv[1]) ? realpathSync(process.argv[1]) : '';
  const files = ['cjs', 'js'].map((type) => program.replace(/(bin|lib\/cli)\/[^/]+$/, `lib/mocha.${type}`));
  const file = files.find((file) => file !== program && existsSync(file));
  return file && require(file);
}

exports.attach = function () {
  const { prototype = {} } = library() || {};
  const { loadFilesAsync, run } = prototype;
  if (!loadFilesAsync) return; // Before Mocha 7.1
  journal.setOptions(/^(-w|--watch)(=|$)/, []);

  prototype.loadFilesAsync = async function (...options) {
    const { files } = this;
    begin(this);
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, options).catch((error) => {
        if (journal.only && !journal.only.has(file)) return;
        unloaded += 1;
        console.error(error);
        journal.record(file, [], 'error', journal.traceOf(error));
      });
    }
    this.files = files;
    if (journal.only && !this.suite.hasOnly()) narrow(this.suite);
  };

  prototype.run = function (done) {
    // The tests may run a Mocha of their own.
    Object.assign(prototype, { loadFilesAsync, run });
    begin(this);
    const runner = run.call(this, (failures) => done(failures + unloaded));
    return runner
      .on('pass', (test) => record(test, 'passed'))
      .on('pending', (test) => record(test, 'skipped'))
      .on('fail', failed)
      .on('end', () => (complete = !runner._abort));
  };
};
