// A Vitest reporter, and the options that switch it on.
'use strict';
const journal = require('./journal.cjs');

let unfinished = false;

function visit(task, file, titles, above) {
  const { state, errors = [] } = task.result || {};
  const trace = errors.length ? journal.traceOf(errors[0]) : '';
  if (task.tasks) {
    if (trace) journal.record(file, titles, 'error', trace);
    for (const inner of task.tasks) visit(inner, file, [...titles, inner.name], above || trace);
  } else if (state === 'pass') journal.record(file, titles, task.fails ? 'xfailed' : 'passed');
  else if (state === 'fail') journal.record(file, titles, 'failed', trace);
  else if (above) journal.record(file, titles, 'error', above);
  else if ([state, task.mode].some((how) => how === 'skip' || how === 'todo')) journal.record(file, titles, 'skipped');
  else unfinished = true;
}

module.exports = class Reporter {
  static attach() {
    // Vitest evaluates this file anew as a reporter, so the two copies talk through the journal.
    journal.claim('vitest', () => journal.complete);
    process.env.CI = process.env.CI || 'true'; // No watching, and no snapshots written to fit.
    if (['watch', 'dev'].includes(process.argv[2])) process.argv[2] = 'run';
    const theirs = process.argv.some((word) => word.startsWith('--reporter'));
    journal.setOptions(/^(-w|--watch|--run|--bail|--passWithNoTests)(=|$)/, [
      ...(theirs ? [] : ['--reporter=default']),
      ...[`--reporter=${__filename}`, '--run', '--bail=0', '--passWithNoTests'],
    ]);
    if (journal.only) journal.setOptions(/^--coverage(\.enabled)?(=|$)/, ['--coverage.enabled=false']);
  }

  onInit(vitest) {
    this.vitest = vitest;
    if (!journal.only) return;
    // File names on the command line would add to the command's own; a sequencer can only narrow.
    const { sequence } = vitest.config;
    sequence.sequencer = class extends sequence.sequencer {
      async sort(files) {
        return (await super.sort(files)).filter((file) => journal.only.has(file.moduleId || file[1]));
      }
    };
  }

  // Vitest 3 calls both; earlier and later versions call one.
  onTestRunEnd(_, errors) {
    this.onFinished(_, errors);
  }

  onFinished(_, errors = []) {
    if (this.finished) return;
    this.finished = true;
    for (const file of this.vitest.state.getFiles()) {
      if (journal.only && !journal.only.has(file.filepath)) continue;
      if (!file.tasks.length && !file.result) unfinished = true;
      visit(file, file.filepath, [], '');
    }
    journal.complete = !unfinished && !errors.some((error) => /exited|Channel closed|Terminating/.test(error?.message));
  }
};
