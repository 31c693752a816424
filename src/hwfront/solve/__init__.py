"""The solvers know no hardware. docs/model/search.md works through a small example.

A search is given a goal, which keeps the designs found and says which others could still matter. `branch_and_bound`
drives it over ranges of layouts. Each range is a `subproblem`, which `presolve` shrinks. A `beam_search` then finds
good designs, and `proof` has CP-SAT find the rest, through a `formulation` made of `tangents`. `enumeration` takes
over where the figures are not convex. `archive` is the goal of a front, and `lazy_check` replays designs under a log.

Where many tasks are to be placed, a layout is an `assignment` problem, which docs/model/placing.md explains. The
`scout` plans the walks of a `local_search`. `branch_and_price` proves, by `pricing` the patterns of `price_tables`
and `ranking` the cheapest designs.
"""
