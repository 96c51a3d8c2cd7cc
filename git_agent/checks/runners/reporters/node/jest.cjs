// A Jest reporter, and the options that switch it on.
'use strict';
const journal = require('./journal.cjs');

const OUTCOMES = { passed: 'passed', failed: 'failed' };
const CRASH = /child process exception|worker process.* (terminated|crashed)|process\.exit called/i;
let complete = false;
let crashed = false;
let files = 0;

module.exports = class Reporter {
  static attach() {
    journal.claim('jest', () => complete);
    process.env.CI = process.env.CI || 'true'; // No watching, and no snapshots written to fit.
    const ours = ['--reporters=default', `--reporters=${__filename}`, '--bail=false', '--watchAll=false'];
    journal.setOptions(/^(-b|--bail|--watch|--watchAll|--passWithNoTests)(=|$)/, [...ours, '--passWithNoTests']);
    if (journal.only && !process.argv.some((word) => word.startsWith('--filter'))) {
      const filter = require.resolve('./jest_filter.cjs');
      journal.setOptions(/^--(coverage|collectCoverage)(=|$)/, ['--coverage=false', `--filter=${filter}`]);
    }
  }

  onTestResult(_, { testFilePath: file, testExecError, failureMessage, testResults }) {
    files += 1;
    if (testExecError) {
      crashed = crashed || CRASH.test(testExecError.message);
      journal.record(file, [], 'error', testExecError.message ? journal.traceOf(testExecError) : failureMessage || '');
    }
    for (const test of testResults) {
      const trace = test.failureMessages[0] || '';
      const inHook = /\bat (async )?_callCircusHook/.test(trace);
      const outcome = test.failing && test.status === 'passed' ? 'xfailed' : OUTCOMES[test.status] || 'skipped';
      journal.record(file, [...test.ancestorTitles, test.title], inHook ? 'error' : outcome, trace);
    }
  }

  onRunComplete(_, totals) {
    complete = !crashed && !totals.wasInterrupted && !totals.runExecError && files >= totals.numTotalTestSuites;
  }
};
