"""A list of checks with shared roles, evaluated into one report."""

import functools
import platform
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags

from skvalid.checks import Check
from skvalid.core import Thresholds
from skvalid.core.counting import Terms
from skvalid.core.fitted import fixed_parameters, ready_to_refit, require_unchanged
from skvalid.core.parameters import with_all_parameters
from skvalid.core.reporting import vocabulary_of
from skvalid.data import Roles, Sample
from skvalid.data.count_tables import (
    looks_like_rates,
    rates_as_counts,
    require_rates,
    require_weight_kind,
)
from skvalid.data.ids import find_client, without_row_numbers
from skvalid.data.limits import require_choice, require_count
from skvalid.data.opening import open_source
from skvalid.data.roles import (
    SUITE_ROLES,
    SuiteRoles,
)
from skvalid.data.source import Source
from skvalid.data.totals import require_no_totals
from skvalid.exceptions import InputError
from skvalid.results import Report
from skvalid.results.plain import FilePath, plain, write_whole
from skvalid.results.rewording import reworded
from skvalid.results.vocabulary import CREDIT
from skvalid.suite import config
from skvalid.suite.preset_checks import PRESETS
from skvalid.suite.record import assumptions_of, data_warnings, hints_on, unused_roles
from skvalid.suite.runner import Runner
from skvalid.suite.saving import read_fitted, write_fitted
from skvalid.suite.segments import By, FittedSuite, Segments, columns_of, name_of
from skvalid.suite.verdict import answers_of

_CREDIT_PRESETS = ("pd_model", "lgd_model", "lifetime_pd", "registry")


@dataclass(eq=False, repr=False)
class Suite(SuiteRoles, BaseEstimator):
    """Checks that share their roles, their summaries and a report.

    A check takes each role that it does not set itself from the suite. Roles are checked before
    any work. After that, a check that fails is grey, and the others still run.

    Parameters
    ----------
    checks : sequence of Check
        They are copied, never changed. Give two checks of one class a different ``name`` each.
    by : hashable or list, optional
        A column whose levels each get a report of their own, in ``Report.segments``. Several
        columns give a segment for each combination, such as "north / card". A column of over 100
        numbers is cut at the reference's quintiles, and any column at its ``edges``.
    min_segment_rows : int, default 50
        A smaller segment is grey.
    full_segments : bool, default False
        Whether a preset for a model gives each segment a full report. Otherwise a segment gets the
        main measures of the model, and the checks that you added or gave limits of your own.
    strict : bool, default True
        Whether a check that lacks a role or a reference is an error. The presets set it to False:
        such a check is then listed in ``Report.skipped``, and ``features`` defaults to the
        estimator's inputs and never to "all".
    two_sided : bool, default False
        Whether a preset counts overstated risk in full, as IFRS 9 and pricing need. Otherwise it
        counts as yellow at most.
    from_preset : str, optional
        The name of the preset that made this suite. The presets set it.
    default_limits : mapping, optional
        The thresholds that the preset gave to each check. A check that still has them counts in
        the verdict as far as it is proven. Every other light counts as it stands.
    title : str, optional
        The report's heading.
    fields : mapping, optional
        Your own entries for the report's header, such as a model id or an owner.

    Attributes
    ----------
    estimator_ : object
        The model in use: ``estimator`` itself if it came fitted, else a clone fitted on the
        reference.
    n_features_in_ : int
        The number of columns in the reference. ``fit`` sets it, and ``load`` does not.

    Examples
    --------
    >>> from skvalid import Suite, checks, datasets
    >>> train, test = (datasets.make_credit_portfolio(random_state=seed) for seed in (0, 1))
    >>> suite = Suite([checks.Gini(thresholds=(0.5, 0.35)), checks.PSI()],
    ...               target="default", prediction="pd")
    >>> print(suite.fit(train).evaluate(test).light)
    green
    """

    # These say how results are judged or shown, so they can change without a new fit.
    adjustable: ClassVar[frozenset[str]] = frozenset(
        {"checks", "by", "min_segment_rows", "title", "fields", "n_jobs", "as_of", "two_sided"}
        | {"default_limits", "reference_is_training", "positives"}
    )

    checks: Sequence[Check]
    _: KW_ONLY
    by: By = None
    min_segment_rows: int = 50
    full_segments: bool = False
    strict: bool = True
    two_sided: bool = False
    from_preset: str | None = None
    default_limits: Mapping[str, Thresholds] | None = None
    title: str | None = None
    fields: Mapping[str, Any] | None = None

    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None, by: By = None) -> Self:
        """Learn from the reference sample. None of its rows are kept.

        Parameters
        ----------
        X : frame or array
            The reference.
        y : array-like, optional
            The outcomes, in place of ``target``.
        sample_weight : array-like, optional
            The weights, in place of ``weight``.
        by : hashable or list, optional
            Also learn each level of this column, in place of the suite's own ``by``.

        Returns
        -------
        self
        """
        by = self.by if by is None else by
        source, roles = self._open(X, y, sample_weight, by)
        self.n_features_in_ = len(source.columns)
        if source.n_rows == 0:
            raise InputError("The reference is empty: it has no rows.")
        runner, segments = self._runner(), Segments.of(source, roles, by)
        whole, weighted = runner.fit(source, roles), sample_weight is not None
        parts = segments.fit(runner.for_segments(full=self._has_full_segments(roles)))
        return self._keep(
            FittedSuite(whole, by, parts, _unnamed_columns(source), weighted, segments.bins)
        )

    def evaluate(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, by: By = None
    ) -> Report:
        """Judge the current sample. Nothing is changed.

        Parameters
        ----------
        X : frame or array
            The current sample.
        y : array-like, optional
            The outcomes, in place of ``target``.
        sample_weight : array-like, optional
            The weights, in place of ``weight``.
        by : hashable or list, optional
            Also judge each level of this column, against the same level of the reference. A
            fitted suite must have been fitted by the same column, which is then the default.

        Returns
        -------
        Report
        """
        fitted = self._unchanged_fit() if self.__sklearn_is_fitted__() else None
        if by is None:
            by = fitted.by if fitted else self.by
        source, roles = self._open(X, y, sample_weight, by)
        if fitted:
            fitted = self._fit_for(source, by, weighted=sample_weight is not None)
        for name, column in roles.named.items():
            if name != "target":
                source.require(column, name)
        runner = self._runner()
        segments = Segments.of(source, roles, by, fitted.bins if fitted else None)
        report = runner.evaluate(source, roles, fitted.whole if fitted else None)
        title, terms = self.title or report.title, self._terms(source, roles, report)
        header = {
            "fields": self.fields,
            "versions": _versions(),
            "default_limits": self._at_default(),
        }

        recorded = set(report.samples["current"].columns)
        read = [column for column in source.columns if str(column) in recorded]
        words = vocabulary_of(Sample(source, roles), [*read, *columns_of(by)])

        def judged(part: Report, **rest: Any) -> Report:
            part = part.with_header(**header, **rest)
            answers = answers_of(part, terms, is_segment="segments" not in rest)
            return reworded(part.with_header(answers=answers), words)

        in_segments = runner.for_segments(full=self._has_full_segments(roles))
        parts = {
            level: judged(part, title=f"{title}: {name_of(by)} = {level}")
            for level, part in segments.evaluate(
                in_segments, fitted, report, self.min_segment_rows
            ).items()
        }
        if terms.counts_segments:
            terms = replace(terms, warnings=data_warnings(Sample(source, roles), self.from_preset))
        for hint in hints_on(report, terms, Sample(source, roles)):
            warnings.warn(hint, stacklevel=2)
        return judged(
            report,
            title=title,
            segments=parts,
            by=name_of(by),
            assumptions=assumptions_of(
                report,
                roles,
                found_client=self.client is None,
                unused=terms.unused_roles,
                at_default=terms.ours,
                owner="preset" if self.from_preset else "suite",
                segments=list(parts.values()),
                fits=fitted.whole.fits.values() if fitted else (),
            ),
        )

    @property
    def estimator_(self) -> Any:
        """The model in use."""
        for check in self.checks:
            if (
                model := self.fitted_.whole.fits[check.label].model
            ) and not check.own_roles().has_model:
                return model.estimator
        raise AttributeError("This suite has no estimator.")

    def save(self, path: FilePath) -> None:
        """Write the fitted suite as JSON, which later versions of skvalid will read too.

        The file holds the parameters and what was learnt, segments included. It holds no rows, no
        pickle and no model.

        Parameters
        ----------
        path : path-like
            The file. It is replaced in one step.

        Raises
        ------
        InputError
            If a check of your own learns anything but plain data.
        """
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                "The suite is not fitted. Call fit first, or use to_config for its settings alone."
            )
        write_whole(path, write_fitted(self.get_params(deep=False), self._unchanged_fit()).encode())

    @classmethod
    def load(cls, path: FilePath, estimator: Any = None) -> Self:
        """Read what ``save`` wrote. Nothing in the file is executed or imported.

        Parameters
        ----------
        path : path-like
            The file. The classes of any checks of your own must be defined already.
        estimator : object, optional
            The fitted model, if the suite had one. That is the saved suite's ``estimator_``.

        Returns
        -------
        Suite
            It is fitted, and gives the same reports as the one that was saved.

        Raises
        ------
        InputError
            If the file is damaged, or a later version of skvalid wrote it in a newer format.
        """
        parameters, fitted = read_fitted(Path(path).read_bytes(), estimator)
        return cls(**parameters)._keep(fitted)

    def to_config(self) -> dict[str, Any]:
        """Describe the suite as plain data, for TOML, YAML or JSON.

        An estimator is not plain data, so it is refused: pass it to ``from_config`` instead.

        Returns
        -------
        dict
        """
        return config.write_suite(self)

    @classmethod
    def from_config(cls, content: Mapping[str, Any], **settings: Any) -> Self:
        """Build a suite from plain data. Nothing in it is executed or imported.

        Parameters
        ----------
        content : mapping
            The suite's parameters, with ``checks`` as a list. Each entry is a key or a registry
            id, or a mapping of ``check`` to one of those and of the check's parameters. With
            ``preset``, the suite is that preset with your ``thresholds``, and ``checks`` are added.
        **settings
            Parameters of the suite to add or replace, such as ``estimator``.

        Returns
        -------
        Suite
        """
        if not isinstance(content, Mapping):
            raise InputError(f"A config is a mapping with 'checks', not {type(content).__name__}.")
        suite = cls(**config.read_suite({**content, **settings}, cls))
        suite.check_params()
        return suite

    def check_params(self) -> Roles:
        """Refuse a bad parameter of the suite or of a check, and collect the roles."""
        return self._checked_roles()[0]

    def _checked_roles(self) -> tuple[Roles, list[Roles]]:
        """Give the suite's roles, and each check's own."""
        if not isinstance(self.checks, Sequence):
            raise InputError("A suite takes a list of checks, such as [checks.Gini()].")
        own = []
        for check in self.checks:
            if not isinstance(check, Check):
                raise InputError(f"A suite takes instances such as checks.Gini(), not {check!r}.")
            try:
                own.append(check.own_roles())
            except InputError as error:
                raise InputError(f"{check.label}: {error}") from None
        if not self.checks:
            raise InputError("The suite has no checks.")
        label, count = Counter(check.label for check in self.checks).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} checks are named {label!r}. Tell them apart with name=.")
        require_choice("two_sided", self.two_sided, (True, False))
        require_choice("full_segments", self.full_segments, (True, False))
        require_count("min_segment_rows", self.min_segment_rows, 1)
        return Roles.of(self, SUITE_ROLES), own

    def _open(self, X: Any, y: Any, sample_weight: Any, by: By) -> tuple[Source, Roles]:
        shared, own = self._checked_roles()
        source, roles = open_source(X, y, sample_weight, shared, own)
        if all(one.horizon is None for one in own):
            roles.require_horizon()
        require_no_totals(source, roles, every_column=True)
        kinds = {check.target_kind for check in self.checks}
        if "classes" in kinds:
            require_rates(source, roles)
            require_weight_kind(source, roles)
            if "amounts" not in kinds or looks_like_rates(source, roles):
                source, roles = rates_as_counts(source, roles)
        # A column that one check reads in a role is no feature for another.
        taken = {name for one in own for name in one.columns}
        roles = replace(roles, reserved=roles.reserved | taken | set(columns_of(by)))
        if self.from_preset == "pd_model":
            roles = replace(roles, without_default_grade=True)
        if self.from_preset in _CREDIT_PRESETS and roles.positives is None:
            roles = replace(roles, positives=CREDIT)
        if roles.client is None:
            roles = replace(roles, client=find_client(source, roles))
        # The columns of the segments and of the client are known only now.
        source.expect(roles)
        takes_all = any(one.takes_all for one in [roles, *own])
        if takes_all and self.from_preset not in (None, "registry"):
            roles = without_row_numbers(source, roles)
        return source, roles

    def __sklearn_clone__(self) -> Self:
        cloned: Self = super().__sklearn_clone__()  # type: ignore[no-untyped-call]
        return ready_to_refit(self.estimator, cloned)

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()  # type: ignore[no-untyped-call]
        tags.input_tags.allow_nan = tags.input_tags.string = True
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")

    def _runner(self) -> Runner:
        unasked = frozenset() if self.from_preset == "registry" else self._at_default()
        return Runner(self.checks, self.strict, unasked)

    def _has_full_segments(self, roles: Roles) -> bool:
        """Tell whether segments get every check. Without a model there are no main measures."""
        is_rated = roles.has_model or roles.grade is not None or roles.predictions is not None
        return self.full_segments or not is_rated or self.from_preset in (None, "data_profile")

    def _at_default(self) -> frozenset[str]:
        """Name the checks that still have the limits which a preset gave them."""
        limits = self.default_limits or {}
        return frozenset(
            check.label
            for check in self.checks
            if check.label in limits and plain(limits[check.label]) == plain(check.thresholds)
        )

    def _terms(self, source: Source, roles: Roles, report: Report) -> Terms:
        at_default, is_ours = self._at_default(), self.from_preset not in (None, "registry")

        def is_demanded(check: Check) -> bool:
            if self.default_limits is not None:
                return check.label not in at_default
            return self.strict or plain(check.thresholds) != plain(type(check).thresholds)

        limited = [c for c in self.checks if c.thresholds is not None and not c.advisory]
        is_lifetime = roles.duration is not None or roles.event is not None
        has_model = roles.has_model or roles.grade is not None
        ran = [check for check in self.checks if check.label in report]
        defaults = PRESETS.get(str(self.from_preset), {})
        given = Sample(source, replace(roles, client=self.client))
        return Terms(
            ours=at_default if is_ours else frozenset(),
            demanded=frozenset(check.label for check in limited if is_demanded(check)),
            topics={check.label: check.spec.topic for check in self.checks},
            judges_model=self.from_preset not in (None, "monitoring", "data_profile")
            and (is_lifetime or (roles.target is not None and has_model)),
            judges_stability=self.from_preset == "monitoring"
            or (self.from_preset == "data_profile" and self.__sklearn_is_fitted__()),
            counts_segments=is_ours,
            two_sided=self.two_sided,
            training=self._training(),
            unused_roles=tuple(unused_roles(ran, given, defaults)),
        )

    def _training(self) -> Literal["known", "suspected"] | None:
        """Tell whether the reference is the model's training rows."""
        if not self.__sklearn_is_fitted__():
            return None
        fits = self.fitted_.whole.fits
        if self.reference_is_training or any(f.model and f.model.in_sample for f in fits.values()):
            return "known"
        signs = any(getattr(fit.learned, "looks_like_training", False) for fit in fits.values())
        return "suspected" if signs and self.reference_is_training is None else None

    def _keep(self, fitted: FittedSuite) -> Self:
        self.fitted_ = fitted
        self.fitted_with_ = [(label, fixed_parameters(owner)) for label, owner in self._owners()]
        return self

    def _owners(self) -> list[tuple[str, Any]]:
        return [("suite", self), *((f"{check.key} {check.label}", check) for check in self.checks)]

    def _unchanged_fit(self) -> FittedSuite:
        self.check_params()
        owners = self._owners()
        if [label for label, _ in owners] != [label for label, _ in self.fitted_with_]:
            raise InputError("The suite's checks changed after it was fitted. Call fit again.")
        for (_, owner), (_, before) in zip(owners, self.fitted_with_, strict=True):
            require_unchanged(before, owner)
        return self.fitted_

    def _fit_for(self, source: Source, by: By, *, weighted: bool) -> FittedSuite:
        """Give the fit, if it can be compared with this sample."""
        fitted, width = self.fitted_, _unnamed_columns(source)
        is_alike = columns_of(by) == columns_of(fitted.by)
        if not is_alike and any(check.reference for check in self.checks):
            raise InputError(
                f"The suite was not fitted by {by!r}, and it keeps no rows of the reference to "
                f"split now. Call fit(reference, by={by!r}) first."
            )
        if width and fitted.n_unnamed_columns not in (0, width):
            raise InputError(
                f"The reference had {fitted.n_unnamed_columns} columns and this sample has "
                f"{width}. They have no names, so they cannot be paired."
            )
        if fitted.weighted and not weighted:
            message = "The suite was fitted with sample_weight, but this sample is given none."
            warnings.warn(message, stacklevel=3)
        return fitted if is_alike else replace(fitted, segments={}, bins=None)


Suite.__doc__ = with_all_parameters(Suite)


def _unnamed_columns(source: Source) -> int:
    """Count the columns of an array, which pair by position. A frame has none."""
    return len(source.columns) if source.columns == list(range(len(source.columns))) else 0


@functools.cache
def _versions() -> dict[str, str]:
    packages = ("skvalid", "scikit-learn", "numpy", "pandas", "scipy", "river")
    return {name: version(name) for name in packages} | {"python": platform.python_version()}
