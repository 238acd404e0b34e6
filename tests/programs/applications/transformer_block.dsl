"""A causal attention block in the style of small NumPy language models."""
import numpy as np

def softmax(x):
    e = np.exp(x - np.max(x, axis=-1, keepdims=True))
    return e / np.sum(e, axis=-1, keepdims=True)

def layer_norm(x, g, b, eps: float = 1e-5):
    return g * (x - np.mean(x, axis=-1, keepdims=True)) / np.sqrt(np.var(x, axis=-1, keepdims=True) + eps) + b

def linear(x, w, b):
    return x @ w + b

def attention(q, k, v, mask):
    return softmax(q @ k.T / np.sqrt(q.shape[-1]) + mask) @ v

def heads(x, project, count):
    qkv = np.split(linear(x, **project), 3, axis=-1)
    split = list(map(lambda part: np.split(part, count, axis=-1), qkv))
    mask = (1 - np.tril(np.ones((x.shape[0], x.shape[0]), dtype=x.dtype))) * -1e10
    return np.hstack([attention(q, k, v, mask) for q, k, v in zip(*split)])

def main(prompt: i64[t], more: int):
    table = np.sin(np.arange(28.0) ** 2).reshape(7, 4)
    params = {"norm": {"g": np.ones(4), "b": np.zeros(4)},
              "project": {"w": np.cos(np.arange(48.0) ** 2).reshape(4, -1), "b": np.zeros(12)}}
    tokens = prompt
    for _ in range(more):
        x = table[tokens] + 0.1 * np.arange(len(tokens))[:, None]
        x = x + heads(layer_norm(x, **params["norm"]), params["project"], count=2)
        tokens = np.append(tokens, np.argmax(x[-1] @ table.T))
    return tokens, x[-1]

# call: [1,4,2] 3
# want: [1,4,2,5,5,5]
# want: [-1.6006927633622845,2.3567550258487353,-0.40376480868508446,-0.8759492114514289]
