"""Every built-in scenario with all its replications. The tests give the slowest ones fewer."""

from measure import report

from scenarios import builtin_scenarios, load_scenario, run_scenario

if __name__ == "__main__":
    for name in builtin_scenarios():
        conclusions = run_scenario(load_scenario(name), jobs=2).to_dict()["conclusions"]
        report(f"{name}: conclusions that do not hold", sum(not each["holds"] for each in conclusions), at_most=0)
