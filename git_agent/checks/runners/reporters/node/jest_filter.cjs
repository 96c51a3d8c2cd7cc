// Narrows the files that Jest has chosen. Version 29 reads the objects, and version 30 the strings.
'use strict';
const { only } = require('./journal.cjs');

module.exports = (files) => ({ filtered: files.filter((file) => only.has(file)).flatMap((test) => [test, { test }]) });
