# Everything in lyap-results(7) that is measured: .text fills page.md, and .missed lists each
# target that was not met. scripts/reproduce gives the variables.

def names: {rmse: "RMSE", overshoot: "overshoot", effort: "effort", true: "True %", full: "Full %",
            certified: "Cert %", bound: "bound"};
def is_share: IN("true", "full", "certified", "projected", "outside");

def fixed($places):
    if . == null then "-" else
        (. * pow(10; $places) | round | tostring) as $digits
        | (("0" * ($places + 1 - ($digits | length)) // "") + $digits)
        | .[:-$places] + "." + .[-$places:]
    end;
# Rounding never turns a share into 100 or 0.
def share: if . != null and . > 0 and . < 100 then [0.01, ., 99.99] | sort[1] else . end | fixed(2);
def shown($key):
    if $key | is_share then share else fixed({rmse: 4, overshoot: 5, effort: 2, bound: 3}[$key]) end;
def cells($keys): [$keys[] as $key | .[$key] | shown($key)];
def figures: .mean + {bound};
def table($headings; rows):
    [$headings, ($headings | map("---")), rows | "| " + join(" | ") + " |"] | join("\n");
def listed: join("; ");

# The cells of a row that are worse than those of a goal. The bound is met up to rounding.
def misses($goal):
    .scenario as $scenario | figures as $ours
    | ($goal[$scenario] | to_entries[]
       | select($ours[.key] == null or if .key | is_share then $ours[.key] < .value
                else $ours[.key] > .value * (1 + 1e-12) end)
       | .key as $key | "\($scenario) \(names[$key]) \($ours[$key] | if $key == "rmse" then fixed(5) else shown($key) end) against \(.value)"),
      (select(.diverged > 0) | "\($scenario) has \(.diverged) diverged");

$goals[0] as $goals | $benchmark[0] as $rows | $assessment[0] as $costs | $fresh[0][0] as $fresh
| ["rmse", "overshoot", "effort", "certified", "true", "full"] as $short
| ($short + ["projected", "bound"]) as $long
| ["RMSE", "Overshoot", "Effort", "Cert %", "True %", "Full %"] as $headings
| ($rows | map(select(.controller == "certified"))) as $ours
| ($runs | map(select(.name | startswith("seed-")))) as $seeds
| ($runs - $seeds) as $ablations
| [$ours[] | misses($goals.target), misses($goals.near_least)] as $off_target
| [$seeds[] | .name as $name | .rows[] | misses($goals.published) | "\($name): \(.)"] as $off_published
| [$seeds[] | select([.rows[] | misses($goals.target)] == [])] as $on_target
| [$on_target[] | select([.rows[] | misses($goals.near_least)] == [])] as $near_least
| ([$daemon, $episodes | map(select(.controller == "certified") | del(.setup, .trace, .dropped, .altered))]
   | .[0] == .[1]) as $daemon_agrees

# A change counts where it is larger than the seeds' whole range, and large enough to print.
| def changes:
    [.rows | to_entries[] | .key as $at | .value as $row
     | (select($row.diverged > 0) | {worse: true, key: "divergences", in: $row.scenario}),
       ($short[] as $key | [$seeds[].rows[$at].mean[$key]] as $range
        | ($seeds[] | select(.name == "seed-\($seed)").rows[$at].mean[$key]) as $base
        | $row.mean[$key] | select(. != null)
        | select((. - $base | fabs) > ([($range | max - min), if $key | is_share then 0.1
              elif $key == "overshoot" then 1e-4 else 0.005 * $base end] | max))
        | {worse: ((. > $base) != ($key | is_share)), key: names[$key], in: $row.scenario})]
    | group_by(.worse) | reverse
    | map((if .[0].worse then "Worse: " else "Better: " end)
          + (group_by(.key) | map("\(.[0].key) in \(map(.in) | join(", "))") | listed) + ".")
    | if . == [] then "Nothing changes." else join(" ") end;
  def runs_table($runs):
    table(["Run", "Scenario"] + $headings;
          $runs[] | .name as $name | .rows[] | [$name, .scenario] + (figures | cells($short)));

{
    $daemon_agrees,
    missed: ($off_target + $off_published
        + [$seeds[] | select(.seconds >= $goals.training_seconds) | "\(.name) took \(.seconds) s"]
        + [select($fresh.diverged > 0) | "fresh episodes diverged"]
        + [select($costs.cost >= $costs.lqr_cost) | "the cost on fresh episodes is not below the LQR's"]),
    text: ({
        $machine,
        $seed,
        spare_effort: ($ours | map("\(100 * (.mean.effort / $goals.least_effort[.scenario] - 1) | fixed(1)) % in \(
            .scenario) (\($goals.least_effort[.scenario]))") | join(", ")),
        benchmark: ([$ours[].scenario as $scenario | ($rows | map(select(.scenario == $scenario)))
            | "## \($scenario), \(.[0].episodes) episodes\n\n"
            + table(["Controller"] + $headings + ["Proj %", "Bound", "Diverged", "Dominated"];
                (.[] | [.controller] + (figures | cells($long)) + ["\(.diverged)", "\(.dominated)"]),
                (("target", "published") as $goal
                 | [$goal] + ($goals[$goal][$scenario] | cells($long)) + ["-", "-"]))] | join("\n\n")),
        verdict: (if $off_target == [] then "The shipped model meets every target."
                  else "The shipped model misses these targets: \($off_target | listed)." end),
        false_share: ($ours | map("\(.mean.outside | share) % in \(.scenario)") | join(", ")),
        daemon: "Through the real daemon in lockstep, over UDP, the \($daemon | length) episodes give \(
            if $daemon_agrees then "the same figures, bit for bit" else "other figures" end).",
        fresh_episodes: "\($fresh.episodes)",
        fresh: "\($fresh.diverged) of them diverge. \($fresh.mean.certified | share) % of ticks are certified, and the true state meets the condition on \($fresh.mean.true | share) %, at a bound of \($fresh.bound | shown("bound")) rad. The mean training cost is \($costs.cost | fixed(2)), against \($costs.lqr_cost | fixed(2)) for the scheduled LQR with its weights tuned on that same cost.",
        seeds: runs_table($seeds),
        seeds_verdict: ("\($seeds | length - ($off_published | map(split(":")[0]) | unique | length)) of \($seeds | length) seeds equal or better the published row in every cell, and \($on_target | length) meet every target. The aim for effort is met too by \($near_least | length) of those. "
            + if $off_published == [] then "" else "The cells that fall short: \($off_published | listed). " end
            + "A run took \($seeds | map(.seconds) | max) s of processor time at most. The shipped model is "
            + if $shipped == $retrained then "that of seed \($seed), byte for byte."
              else "not byte for byte the one that seed \($seed) gave here." end),
        ablations: runs_table($ablations)
    } + ($ablations | map({key: (.name | gsub("-"; "_")), value: changes}) | from_entries))
}
