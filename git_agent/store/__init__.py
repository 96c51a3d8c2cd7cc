"""Git objects and refs: the only package that starts git or imports pygit2."""
