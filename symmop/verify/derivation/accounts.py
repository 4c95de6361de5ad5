"""The accounts of a sum-product derivation: each factor reaches each answer exactly once.

Each step can be right by its own rule while the whole is wrong, as when Bayes' rule is applied
without the prior. So every result has an account: the factors of which it is the product, and the
variables that have been summed out of it. Two results may be multiplied only if they share no
factor, and neither has lost a variable that the other holds. The distributive law then says that
the account is true, and an answer is right if its account is that of the question.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from operator import or_
from typing import NamedTuple

from symmop.core.derivation.steps import Question, Step
from symmop.core.derivation.terms import variables_of
from symmop.core.errors import listed, quoted
from symmop.verify.derivation.invariant import wrong_buckets
from symmop.verify.derivation.written import check_definition, check_given
from symmop.verify.verdict import Verdict

_RULES = ("evidence", "limit", "product", "equal", "sum", "integrate", "normalize", "collapse")


class Account(NamedTuple):
    """A result is Π `factors`, which have these `variables`, summed over those that are `gone`.

    The evidence on the `pending` variables has yet to be entered. A result that `is_scaled` has
    also been divided by a constant.
    """

    factors: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()
    gone: frozenset[str] = frozenset()
    pending: frozenset[str] = frozenset()
    is_scaled: bool = False

    @property
    def left(self) -> frozenset[str]:
        """The variables on which the result still depends."""
        return self.variables - self.gone


class Accounts:
    """Follows a derivation step by step, and objects to a step that would falsify an account."""

    has_model = True

    def __init__(self, steps: Sequence[Step], question: Question) -> None:
        self.question, self.last = question, steps[-1]
        self.formulas = {**question.model, **question.weights}
        self.random = question.variables
        self.results: dict[str, object] = {}
        self.accounts: dict[str, Account] = {}
        self.posteriors: set[str] = set()  # not yet collapsed
        self.is_answered = False

    def objections(self, step: Step) -> Iterator[Verdict]:
        """The reasons why a step cannot come next, even if it holds by its own rule."""
        yield from (Verdict("refuted", reason, {}) for reason in self._faults(step))
        formula = self.formulas.get(step.name)
        if step.rule == "given" and formula is not None and formula != step.result:
            yield check_given(step, formula, self.question)
        if step.rule == "given" and step.name in self.question.definitions:
            yield check_definition(step, self.question)

    def enter(self, step: Step) -> None:
        """Record a step, and the account of its result."""
        question, account = self.question, self._account(step)
        self.results[step.name] = step.result
        is_posterior = step.rule == "normalize" and not any(self._not_posterior(account))
        self.posteriors |= {step.name} if is_posterior else set()
        is_posterior |= step.rule == "collapse"
        if is_posterior:
            account = Account(frozenset([step.name]), account.left)
        elif step.rule == "normalize":
            account = account._replace(is_scaled=True)
        if step.rule not in ("buckets", "formula", "peak"):
            self.accounts[step.name] = account
        goals = [*question.sums, *question.formulas]
        is_final = is_posterior and (step.rule == "collapse") == bool(question.lines)
        self.is_answered = step.name == goals[-1] if goals else is_final
        if question.is_maximum:
            self.is_answered = step.rule == "peak"

    def final_objections(self) -> Iterator[Verdict]:
        """An undecided verdict if the steps, though all true, do not reach the answer."""
        if missing := [name for name in self.question.model if name not in self.results]:
            yield Verdict("refuted", f"{listed(missing)} is left out of the model", {})
        elif not self.is_answered:
            yield Verdict("undecided", "its steps hold, but they stop before the answer")

    def _inputs(self, step: Step) -> Account:
        """The account of the product of a step's inputs."""
        total = Account()
        for name in step.inputs:
            total = Account(*map(or_, total, self.accounts.get(name, Account())))
        return total

    def _account(self, step: Step) -> Account:
        if step.rule == "given":
            names = frozenset(variables_of(step.result))
            pending = frozenset(step.details.get("pending", names & self.question.evidence.keys()))
            if step.result == self.formulas.get(step.name):
                pending = names.intersection(self.question.evidence)
            return Account(frozenset([step.name]), names & self.random | pending, pending=pending)
        account = self._inputs(step)
        if step.rule in ("sum", "integrate"):
            return account._replace(gone=account.gone | {str(step.variable)})
        if step.rule not in ("evidence", "limit"):
            return account
        entered = frozenset(step.details["evidence"])
        account = account._replace(pending=account.pending - entered)
        # A value can be put into one factor after another, but a limit must see them all at once.
        if step.rule == "limit":
            return account._replace(gone=account.gone | entered)
        return account._replace(variables=account.variables - (entered - self.random))

    def _faults(self, step: Step) -> Iterator[str]:
        question = self.question
        if step.name in self.results and not (step.rule == "evidence" and step.name in step.inputs):
            yield f"the name {quoted(step.name)} is given to two results"
        for name in (name for name in step.inputs if name not in self.results):
            yield f"its input {quoted(name)} comes from no earlier step"
        if step.rule == "formula" or step.name in question.formulas:
            formula = question.formulas.get(step.name)
            if formula is None or step.rule != "formula" or step.details["formula"] != formula:
                yield "its formula is not the one that was asked for"
            elif {*map(str, formula.free_symbols)} & {
                *question.sums,
                *question.formulas,
            } != step.inputs.keys():
                yield "its inputs are not those of its formula"
        elif step.rule == "buckets":
            factors = {name: self.results.get(name) for name in question.factors}
            yield from wrong_buckets(step.details["buckets"], factors)
        elif step.rule == "given":
            if step.name not in self.formulas:
                yield f"{quoted(step.name)} is not a factor of the model"
        elif step.rule == "peak" and question.is_maximum:
            yield from self._misuses(step)
            yield from self._wrong_peak(step)
        elif step.rule in _RULES:
            yield from self._misuses(step)
        else:
            yield "it answers another question than was asked"
        if step.name in question.sums:
            account, names = self._account(step), question.sums[step.name][0]
            yield from _differences(account, Account(frozenset(names)))
            if step.rule == "normalize":
                yield "it answers another question than was asked"

    def _misuses(self, step: Step) -> Iterator[str]:
        account, variable = self._inputs(step), str(step.variable)
        for name in (name for name in step.inputs if name not in self.accounts):
            yield f"{quoted(name)} is not a factor"
        parts = [(name, self.accounts.get(name, Account())) for name in step.inputs]
        for (_, first), (name, second) in permutations(parts, 2):
            for factor in sorted(first.factors & second.factors):
                yield f"{quoted(factor)} is used twice"
            for lost in sorted(first.gone & second.variables):
                yield f"{quoted(name)} depends on {quoted(lost)}, but was left out of its sum"
        if step.rule in ("sum", "integrate") and variable not in account.left - account.pending:
            yield f"{quoted(variable)} is not to be summed out here"
        if step.rule in ("evidence", "limit", "peak"):
            for name, value in step.details["evidence"].items():
                if self.question.evidence.get(name) != value:
                    yield f"it enters other evidence on {quoted(name)} than was given"
        if step.rule == "collapse" and not (len(parts) == 1 and self.posteriors >= {*step.inputs}):
            yield "only the posterior is to be collapsed"
        if step.rule == "normalize":
            yield from self._wrong_division(step, account)

    def _wrong_peak(self, step: Step) -> Iterator[str]:
        """A peak enters what is left of the evidence, and must then be that of the joint."""
        account, entered = self._inputs(step), frozenset(step.details["evidence"])
        model, targets = frozenset(self.question.model), frozenset(self.question.targets)
        variables, pending = account.variables - (entered - targets), account.pending - entered
        joint = account._replace(variables=variables, pending=pending)
        yield from _differences(joint, Account(model, targets))
        if {*step.details["variables"], *step.details["assignment"]} != targets:
            yield f"it must range over {listed(sorted(targets))}"

    def _wrong_division(self, step: Step, account: Account) -> Iterator[str]:
        if step is self.last or step.name == self.question.posterior or account.pending:
            yield from self._not_posterior(account)
            if step.details.get("mass") == "" and self.question.conditions:
                yield "it does not divide by the mass of the evidence"
        if set(step.details.get("variables", ())) != account.left:
            yield f"it must range over {listed(sorted(account.left))}"
        if mass := step.details.get("mass"):
            whole = Account(account.factors, is_scaled=account.is_scaled)
            if any(_differences(self.accounts.get(mass, Account()), whole)):
                yield f"{quoted(mass)} is not the total mass of what it divides"

    def _not_posterior(self, account: Account) -> Iterator[str]:
        model, targets = frozenset(self.question.model), frozenset(self.question.targets)
        return _differences(account, Account(model, targets, is_scaled=account.is_scaled))


def _differences(account: Account, wanted: Account) -> Iterator[str]:
    for name in sorted(wanted.factors - account.factors):
        yield f"{quoted(name)} is left out of the result"
    for name in sorted(account.factors - wanted.factors):
        yield f"{quoted(name)} does not belong in the result"
    if account.pending:
        yield f"the evidence on {listed(sorted(account.pending))} is not entered everywhere"
    elif account.left != wanted.left:
        yield f"its variables must be {listed(sorted(wanted.left)) or 'summed out'}"
    if account.is_scaled != wanted.is_scaled:
        yield "it has been divided by a mass that does not belong in it"
