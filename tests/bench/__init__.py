"""The benchmark. docs/performance.md gives its method.

`scenarios` names what can be measured. A scenario is a function that starts a fresh system and
returns one round's figures; `throughput`, `isolation`, `scale` and `queries` hold them. `report`
turns the rounds into tables.
"""
