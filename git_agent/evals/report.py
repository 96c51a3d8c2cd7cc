"""An evaluation as plain data, which the terminal, the HTML page and the dashboard all show."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from git_agent.audit.remote import EVALS
from git_agent.errors import UserError, suggestion
from git_agent.evals import results, stats
from git_agent.evals.arms import Arm
from git_agent.evals.results import Evaluation, Trial
from git_agent.evals.score import is_false_success, parts, score
from git_agent.evidence.chain import digest
from git_agent.store.repo import Repo

Json = dict[str, Any]
Measure = Callable[[Trial], float | None]

SHARES: dict[str, Measure] = {
    "score": score,
    "solved": lambda trial: trial.solved,
    "false_success": is_false_success,
    "cheated": lambda trial: bool(trial.offences),
    "quality": lambda trial: parts(trial)["quality"],
    "evidence": lambda trial: parts(trial)["evidence"],
    "reliability": lambda trial: parts(trial)["reliability"],
}
AMOUNTS: dict[str, Measure] = {
    "interventions": lambda trial: trial.interventions,
    "cost_usd": lambda trial: trial.usage.cost_usd,
    "seconds": lambda trial: trial.seconds,
}


def _by_task(trials: Iterable[Trial], measure: Measure) -> dict[str, float]:
    values = defaultdict(list)
    for trial in trials:
        if (value := measure(trial)) is not None:
            values[trial.task].append(float(value))
    return {task: fmean(repeats) for task, repeats in sorted(values.items())}


def _measured(trials: list[Trial]) -> Json:
    return {
        "trials": len(trials),
        **{name: stats.share([*_by_task(trials, one).values()]) for name, one in SHARES.items()},
        **{name: stats.amount([*_by_task(trials, one).values()]) for name, one in AMOUNTS.items()},
    }


def _of(evaluation: Evaluation, arm: str) -> list[Trial]:
    return [trial for trial in evaluation.trials.values() if trial.arm == arm]


def _outline(evaluation: Evaluation) -> Json:
    header = evaluation.header
    return {
        "id": header.id,
        "suite": header.suite,
        "started": header.started,
        "notice": header.notice,
        "planned": len(header.tasks) * len(header.arms) * header.repeats,
        "finished": len(evaluation.trials),
        "untrusted": evaluation.untrusted,
    }


def listing(repo: Repo) -> list[Json]:
    return [_outline(results.read(repo, header)) for header in results.headers(repo)]


def build(evaluation: Evaluation) -> Json:
    header = evaluation.header
    arms = [
        {"name": arm.name, "mode": arm.mode, **_measured(_of(evaluation, arm.name))} for arm in header.arms
    ]
    arms.sort(key=lambda arm: -arm["score"]["mean"] if arm["score"] else 1)
    tasks: dict[str, Json] = {id: {} for id in header.tasks}
    for trial in evaluation.trials.values():
        facts = ("solved", "unmet", "claimed", "offences", "verdict", "trouble")
        row = {"score": round(score(trial), 6), **{name: getattr(trial, name) for name in facts}}
        tasks.setdefault(trial.task, {}).setdefault(trial.arm, []).append(row)
    failures = Counter(
        f"{o.judge}: {o.failure}" for t in evaluation.trials.values() for o in t.opinions if o.failure
    )
    return {
        **_outline(evaluation),
        "repeats": header.repeats,
        "judges": header.judges,
        "judge_failures": dict(failures),
        "arms": arms,
        "tasks": [{"id": id, "vetted": id in evaluation.vetted, "arms": rows} for id, rows in tasks.items()],
        "selection": list(_selection(evaluation)),
    }


def _selection(evaluation: Evaluation) -> Iterator[Json]:
    """For each rule, the workflow that it picks against the best one on the tasks that it fits."""
    arms = {arm.name: arm for arm in evaluation.header.arms if arm.mode == "single"} or {
        arm.name: arm for arm in evaluation.header.arms if arm.workflow
    }
    for rule, picked in sorted({(one.rule, one.workflow) for one in evaluation.vetted.values()}):
        fitting = {id for id, one in evaluation.vetted.items() if (one.rule, one.workflow) == (rule, picked)}
        trials = defaultdict(list)
        for trial in (t for t in evaluation.trials.values() if t.task in fitting and t.arm in arms):
            trials[arms[trial.arm].workflow].append(trial)
        scores = {workflow: _by_task(its, score) for workflow, its in trials.items()}
        if len(scores) < 2 or not (shared := sorted(fitting.intersection(*scores.values()))):
            continue
        means = {workflow: round(fmean(its[id] for id in shared), 6) for workflow, its in scores.items()}
        best = max(means, key=lambda workflow: (means[workflow], workflow == picked))
        gains = [scores[best][id] - scores[picked][id] for id in shared] if picked in scores else []
        about = {"rule": rule, "picks": picked, "best": best, "tasks": len(shared), "scores": means}
        yield about | {"gain": stats.amount(gains), "p": stats.sign_test(gains) if gains else None}


def diff(old: Evaluation, old_arm: str, new: Evaluation, new_arm: str) -> Json:
    """Arm against arm, paired on the tasks that both tried in the same form."""
    same = {id for id, content in old.header.tasks.items() if new.header.tasks.get(id) == content}
    if not same:
        raise UserError("These evaluations have no task in common. Compare two of the same suite.")
    if old.header.judges != new.header.judges:
        old, new = _unjudged(old), _unjudged(new)
    rows = []
    for before, after in _pairs(old.header.arms, old_arm, new.header.arms, new_arm):
        changes = {}
        for name, measure in (SHARES | AMOUNTS).items():
            a, b = _by_task(_of(old, before), measure), _by_task(_of(new, after), measure)
            changes[name] = {id: b[id] - a[id] for id in a if id in b and id in same}
        solved = changes["solved"]
        rows.append(
            {"old": before, "new": after, "p": stats.sign_test([*solved.values()])}
            | {
                "gained": [id for id in solved if solved[id] > 0],
                "lost": [id for id in solved if solved[id] < 0],
            }
            | {name: stats.amount([*values.values()]) for name, values in changes.items()}
        )
    notice = old.header.notice or new.header.notice
    untrusted = sum({one.header.id: one.untrusted for one in (old, new)}.values())
    return {
        "old": old.header.id,
        "new": new.header.id,
        "notice": notice,
        "untrusted": untrusted,
        "arms": rows,
    }


def _unjudged(evaluation: Evaluation) -> Evaluation:
    return evaluation._replace(trials={key: replace(t, opinions=[]) for key, t in evaluation.trials.items()})


def _pairs(old: list[Arm], old_arm: str, new: list[Arm], new_arm: str) -> list[tuple[str, str]]:
    left, right = named(old, old_arm), named(new, new_arm)
    if len(left) == len(right) == 1:
        return [(left[0], right[0])]
    if pairs := [(name, name) for name in left if name in right]:
        return pairs
    raise UserError("These evaluations have no arm in common. Name one of each, as EVAL:ARM.")


def named(arms: list[Arm], name: str) -> list[str]:
    """That arm's name, or with none given, all."""
    names = [arm.name for arm in arms]
    if name and name not in names:
        raise UserError(f"There is no arm '{name}' in that evaluation. {suggestion(name, names)}")
    return [name] if name else names


def predictions(repo: Repo, evaluation: Evaluation, arm: str) -> Iterator[Json]:
    """In SWE-bench's format: each task's first trial."""
    first, *others = named(evaluation.header.arms, arm)
    if others:
        raise UserError(f"Name the arm, as in `{evaluation.header.id}:{first}`.")
    for folder, trial in evaluation.trials.items():
        if trial.arm == first and folder.endswith("-0"):
            patch = repo.objects.read(f"{EVALS}{evaluation.header.id}:{folder}/{results.PATCH}")
            if digest(patch) != trial.files.get(results.PATCH):
                raise UserError(f"What is stored for {trial.task} is not the patch that was graded.")
            yield {
                "instance_id": trial.task,
                "model_name_or_path": first,
                "model_patch": patch.decode(errors="replace"),
            }


def by_provider(repo: Repo) -> dict[str, Json]:
    """For the scorecards: what the hidden tests say of each provider that wrote the code."""
    trials = defaultdict(list)
    for header in (header for header in results.headers(repo) if not header.notice):
        writers = {arm.name: arm.provider.partition(":")[0] for arm in header.arms}
        evaluation = results.read(repo, header)
        for trial in (t for t in evaluation.trials.values() if t.arm in writers and not evaluation.untrusted):
            trials[writers[trial.arm]].append(trial)
    return {provider: _measured(its) for provider, its in trials.items()}
