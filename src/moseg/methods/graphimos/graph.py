"""The weighted graph of nearest neighbours."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse  # type: ignore[import-untyped]

from moseg.arrays import Floats

NEIGHBOURS = 40
EXACT = 20_000  # nodes; in a larger graph, neighbours are sought only in the nearest clusters
PROBES = 12
BLOCK = 1000  # nodes whose distances to all others are held at once


class Graph(NamedTuple):
    """The edges, and the width of the Gaussian kernel that weights them."""

    adjacency: Any  # a sparse array of SciPy's
    sigma: float


def weighted_edges(features: Floats, widest_sigma: float = math.inf, neighbours: int = NEIGHBOURS) -> Graph:
    """Join each node to its nearest, both ways, with weights exp(-d²/sigma²), of their mean distance.

    Among a few nodes even the nearest are far, and would be mixed up; `widest_sigma` guards against that.
    """
    count = len(features)
    squares, others = nearest(features, min(neighbours, count - 1))
    found = others >= 0
    squares, starts = squares[found], np.append(0, found.sum(1).cumsum())
    sigma = max(min(float(np.sqrt(squares).mean()) if squares.size else 1, widest_sigma), 1e-3)
    edges = sparse.csr_array((np.exp(-squares / sigma**2), others[found], starts), (count, count))
    return Graph(edges.maximum(edges.T), sigma)


def connect(features: Floats, widest_sigma: float = math.inf, neighbours: int = NEIGHBOURS) -> Graph:
    """Return the graph of `weighted_edges`, with self-loops and normalised as in the paper's equation 1."""
    edges, sigma = weighted_edges(features, widest_sigma, neighbours)
    edges = edges + sparse.eye_array(len(features), dtype=np.float32, format="csr")
    scale = edges.sum(1) ** -0.5
    edges.data *= scale.repeat(np.diff(edges.indptr)) * scale[edges.indices]
    return Graph(edges, sigma)


def nearest(features: Floats, count: int) -> tuple[Floats, NDArray[Any]]:
    """Return the squared distances and the indices of each node's nearest others; -1 where none was found."""
    if count < 1:
        return np.zeros((len(features), 0), np.float32), np.zeros((len(features), 0), int)
    if len(features) <= EXACT:
        squares, others = _exact(features, count)
    else:
        from loky import ProcessPoolExecutor  # type: ignore[import-untyped]

        # Faiss and PyTorch each bring an OpenMP runtime, and on macOS two in one process crash it.
        with ProcessPoolExecutor(1) as apart:
            squares, others = apart.submit(_approximate, features, count).result()
    return np.maximum(squares, 0), others


def _exact(features: Floats, count: int) -> tuple[Floats, NDArray[Any]]:
    lengths, distances, indices = np.einsum("ij,ij->i", features, features), [], []
    for start in range(0, len(features), BLOCK):
        block = np.s_[start : start + BLOCK]
        squares = lengths[block, None] + lengths - 2 * (features[block] @ features.T)
        np.fill_diagonal(squares[:, start:], np.inf)
        indices.append(np.sort(squares.argpartition(count - 1)[:, :count]))
        distances.append(np.take_along_axis(squares, indices[-1], 1))
    return np.concatenate(distances), np.concatenate(indices)


def _approximate(features: Floats, count: int) -> tuple[Floats, NDArray[Any]]:
    import faiss

    nodes, width = features.shape
    index: Any = faiss.IndexIVFFlat(faiss.IndexFlatL2(width), width, math.isqrt(nodes) * 2)
    index.cp.max_points_per_centroid, index.nprobe = 40, PROBES
    index.train(features)
    index.add(features)
    squares, others = index.search(features, count + 1)
    # Among equal nodes, a node need not be the first of its own results, or there at all.
    own = others == np.arange(nodes)[:, None]
    own[:, -1] |= ~own.any(1)
    return squares[~own].reshape(nodes, count), others[~own].reshape(nodes, count)
