// Loaded first by every Node process of the test command; acts only in the outermost test runner.
'use strict';
const path = require('path');

const RUNNERS = [
  [/\/jest(-cli)?\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$|\/\.bin\/jest$/, './jest.cjs'],
  [/\/vitest\/vitest\.mjs$|\/\.bin\/vitest$/, './vitest.cjs'],
  [/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli(\.js)?)$|\/\.bin\/_?mocha$/, './mocha.cjs'],
];

// Package managers put a `node` of their own first on PATH, and our shim takes itself off it.
function keepShimFirst() {
  const { prototype } = require('child_process').ChildProcess;
  const { spawn } = prototype;
  const first = `PATH=${path.join(__dirname, '../bin-node')}:`;
  prototype.spawn = function (options) {
    if (process.env.GIT_AGENT_RESULTS && options.envPairs) {
      options.envPairs = options.envPairs.map((pair) => pair.replace(/^PATH=/, () => first));
    }
    return spawn.call(this, options);
  };
}

if (process.env.GIT_AGENT_RESULTS && require('worker_threads').isMainThread) {
  const runner = RUNNERS.find(([pattern]) => pattern.test(process.argv[1] || ''));
  keepShimFirst();
  require(runner ? runner[1] : './node_test.cjs').attach();
}
