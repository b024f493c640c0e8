include: [../include_cycle.toml]
