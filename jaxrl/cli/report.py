"""`jaxrl report`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import tyro


@dataclass(frozen=True)
class Report:
    """Compare agents: verdicts, figures and tables from sweeps and CSV files of curves."""

    sources: Annotated[tyro.conf.Positional[list[Path]], tyro.conf.arg(metavar="SOURCE ...")]
    """Sweep folders, and CSV files with the columns agent, env, seed, step and return."""
    out: Path
    """The folder to write to. An earlier report there is replaced."""
    threshold: Annotated[
        tyro.conf.UseAppendAction[list[str]], tyro.conf.arg(metavar="[ENV=]RETURN")
    ] = field(default_factory=list)
    """The return to count steps to; without it, 90 percent of the way up the reference scores."""
    reference: Annotated[
        tyro.conf.UseAppendAction[list[str]], tyro.conf.arg(metavar="ENV=LOW,HIGH")
    ] = field(default_factory=list)
    """The returns that score 0 and 1 on an environment, in place of the shipped ones."""
    band: Literal["interval", "std", "half-std", "none"] = "interval"
    """Around learning curves: the mean's confidence interval, or the spread across seeds."""
    smooth: int = 1
    """How many evaluations the figures average over. No statistic is smoothed."""
    seed_lines: bool = False
    """Also draw each seed's curve."""
    captions: bool = True
    """Write each figure's caption into it. They are in captions.txt either way."""
    names: tuple[str, ...] = ()
    """One for each source, added to its agents' labels to tell them apart."""
    pool: bool = False
    """Accept a label in several CSV files as other seeds of the same experiment."""
    settings: tuple[str, ...] | None = None
    """The columns of a CSV file that are settings, if they are not to be inferred."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of CSV files, where their numbers leave it open."""

    def run(self) -> None:
        from jaxrl.analysis.report import report

        thresholds = _numbers("--threshold", "one RETURN, or ENV=RETURN", self.threshold, 1)
        references = _numbers("--reference", "ENV=LOW,HIGH", self.reference, 2)
        by_env = {env: values[0] for env, values in thresholds.items()}
        findings = report(
            self.sources,
            self.out,
            threshold=by_env[""] if list(by_env) == [""] else by_env,
            references={env: (low, high) for env, (low, high) in references.items()},
            band=self.band,
            smooth=self.smooth,
            seed_lines=self.seed_lines,
            captions=self.captions,
            names=self.names,
            pool=self.pool,
            settings=self.settings,
            decimal=self.decimal,
        )
        print(f"{findings}\nWrote {self.out / 'report.html'}")


def _numbers(flag: str, form: str, texts: list[str], count: int) -> dict[str, list[float]]:
    """The numbers given to each environment. A lone number for all of them goes under ''."""
    from jaxrl.errors import InputError

    found = {}
    for text in texts:
        env, _, values = text.rpartition("=")  # the last, since a name may be `Task (g=8)`
        try:
            found[env] = [float(value) for value in values.split(",")]
        except ValueError:
            found[env] = []
        if len(found[env]) != count or not (env or count == len(texts) == 1):
            raise InputError(f"{flag} takes {form}, not {text!r}")
    return found
