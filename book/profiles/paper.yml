# The chapters' own defaults, which are the papers' settings: nothing is overridden.
