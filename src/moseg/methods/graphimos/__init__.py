"""GraphIMOS (Prummel et al., 2023): objects are the nodes of a graph. Needs the `graph` extra."""
