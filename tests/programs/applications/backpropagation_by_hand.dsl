"""A network as a list of dicts, trained with gradients that are written out."""
import numpy as np

ACTIVATIONS = {
    "tanh": (np.tanh, lambda y: 1 - y**2),
    "sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda y: y * (1 - y)),
}

def make_layer(rows, columns, kind):
    w = np.sin(np.arange(1, rows * columns + 1)).reshape(rows, columns)
    return dict(w=w, b=np.zeros((1, columns)), kind=kind)

def forward(layers, x):
    outputs = [x]
    for layer in layers:
        activate, _ = ACTIVATIONS[layer["kind"]]
        outputs.append(activate(np.dot(outputs[-1], layer["w"]) + layer["b"]))
    return outputs

def main(x: f64[n, d], y: f64[n], epochs: int):
    layers = [make_layer(d, 4, "tanh"), make_layer(4, 1, "sigmoid")]
    history = []
    for epoch in range(epochs):
        outputs = forward(layers, x)
        error = outputs[-1] - y[:, None]
        if epoch % 10 == 0:
            history.append(float(np.mean(error**2)))
        for i in range(len(layers) - 1, -1, -1):
            delta = error * ACTIVATIONS[layers[i]["kind"]][1](outputs[i + 1])
            error = delta @ layers[i]["w"].T
            layers[i]["w"] -= 0.5 * outputs[i].T @ delta
            layers[i]["b"] -= 0.5 * delta.sum(axis=0, keepdims=True)
    return np.array(history), forward(layers, x)[-1].ravel()

# tolerance: 1e-9
# call: [[0,0],[0,1],[1,0],[1,1]] [0,1,1,0] 35
# want: [0.31133371511569297,0.24940724666476202,0.2327444661597885,0.2179674335955286]
# want: [0.3710449152115572,0.3649157062407676,0.7047806052742621,0.4673594484166845]
