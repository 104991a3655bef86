"""The arguments that describe a simulated study's outcomes and design to the audit."""

from study_generator.flags import EVENTS


def outcome_arguments(law):
    if law.kind in ("number", "count"):
        return {"outcome": "y", "higher_is": "better" if law.good else "worse"}
    arguments = {"outcome": "y", "good_outcome": law.good}
    if law.kind in EVENTS:
        arguments |= {"time": "time", "horizon": law.unit}
    if law.kind in ("competing", "good competing"):
        arguments |= {"event": 1, "competing": [2]}
    if law.kind == "good competing":
        arguments["competing_is"] = "good"
    return arguments


def further_arguments(also):
    arguments = {}
    for name, each in also.items():
        law = each.law
        arguments.setdefault("also", {})[name] = ("lower", "higher")[law.good] if law.kind == "number" else law.good
        if law.kind in EVENTS:
            arguments |= {"also_time": {name: f"{name}_time"}, "horizon": law.unit}
    return arguments


def design_arguments(flags, columns):
    """In a plain trial the score decides nothing, so it is named as one more column wherever it could matter."""
    is_plain = flags["rule"] == "plain trial"
    arguments = {}
    if not (is_plain and flags["historic"] == "none"):
        arguments["historic"] = "usual" if flags["historic"] == "column" else flags["historic"]
    if flags["arm labels"] != "0 and 1":
        arguments |= {"treated": "drug", "control": "placebo"}
    if flags["clusters"] != "none":
        arguments["cluster"] = "site"
    if flags.get("arms") == "known chances":
        arguments["propensity"] = "chance"
    if flags["versus"] != "none":
        arguments["versus"] = "old_score"
    if flags["by"] == "yes":
        arguments["by"] = "region"
    if flags["blanks"] != "none":
        arguments["no_score"] = flags["blanks"]
    if flags["weights"] != "none":
        arguments["weight"] = "weight"
    if flags["adjustment"] == "none":
        return arguments | ({"covariates": ["score"]} if is_plain and flags["target"] != "none" else {})
    named = [*columns, "score"] if is_plain else list(columns)
    if flags["clusters"] == "confounder":
        named.append("site")
    if flags["clusters"] == "wedge":
        named.append("period")
    if flags.get("censoring") in ("by entry", "closing date"):
        named.append("entered")
    arguments[flags["adjustment"]] = named
    arguments["categorical"] = [name for name in named if name in ("diagnosis", "period")]
    return arguments
