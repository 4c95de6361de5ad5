"""Questions as users ask them, reduced to the few that an engine answers.

- `reading` checks typed formulas and events, and `given` reads evidence of every kind.
- `conditions` finds the intervals that a condition amounts to.
- `posing` turns evidence and targets into nodes, which `helpers` adds to the network.
- `averages` computes probabilities and expectations from posteriors.
- `answers` has the entry points, and gives P, E, Var and Cov their values.
- `explaining` poses a question for its derivation.
"""
