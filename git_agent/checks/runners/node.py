"""node:test, Jest, Vitest and Mocha, reached through a module that every Node process loads first."""

import json
import shutil

from git_agent.checks.runners.protocol import REPORTERS, Launch, Run

# Scripts overwrite NODE_OPTIONS. And recent versions of `node --test` load our module only into the
# processes of the test files, so the shim speaks for the one that starts them.
SHIM = """\
[ -n "$GIT_AGENT_RESULTS" ] || exec node "$@"
case $NODE_OPTIONS in *"$preload"*) ;; *) export NODE_OPTIONS="$preload $NODE_OPTIONS" ;; esac
case " $* " in *" --test "*) ;; *) exec node "$@" ;; esac
for word; do
    shift
    case $word in
        --watch) continue ;;
        --test-coverage-lines=* | --test-coverage-branches=* | --test-coverage-functions=*)
            [ -e "$GIT_AGENT_RESULTS/only.json" ] && continue ;;
    esac
    set -- "$@" "$word"
done
journal=$(mktemp "$GIT_AGENT_RESULTS/XXXXXXXX") && mv "$journal" "$journal.jsonl" || exit
echo '{"runner": "node:test"}' >> "$journal.jsonl"
node "$@"
code=$?
[ $code -le 1 ] || exit $code
echo "{\\"complete\\": true, \\"code\\": $code}" >> "$journal.jsonl"
"""


def prepare(launch: Launch) -> None:
    ours = shutil.copytree(REPORTERS / "node", launch.folder / "node")
    preload = f"--require {json.dumps(str(ours / 'preload.cjs'), ensure_ascii=False)}"
    launch.prepend("NODE_OPTIONS", preload, " ")
    launch.shim(["node"], SHIM, preload=preload)


def read(launch: Launch) -> list[Run]:
    """Nothing beyond the journals."""
    return []
