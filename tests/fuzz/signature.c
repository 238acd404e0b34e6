/* Signatures: an entry's annotations, a ufunc's, and the string that `guvectorize` takes. The first
 * byte chooses the program that the rest is put into. */
#include "common/program.h"
#include "support/containers.h"

static const struct {
    const char *before, *after;
} programs[] = {
    {"T = f32 | f64\nK = 3\ndef main", ":\n    return a\n"},
    {"T = f32 | f64\n@export\n@vectorize\ndef f", ":\n    return a\n"},
    {"def f", ":\n    return a\ndef main(x: f64[n, 3], k: int):\n    return f(x, k)\n"},
    {"@guvectorize('", "')\ndef f(a, b):\n    return a * b\n"
                       "def main(x: f64[n, 3], y: f64[3]):\n    return f(x, y)\n"},
    {"@export\n@guvectorize('", "')\ndef f(a: f64[n], b: f64):\n    return a * b\n"},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    int choice = data[0] % COUNT_OF(programs);
    Context *cx = context_new();
    Text text = {0};
    text_printf(cx, &text, "%s%.*s%s", programs[choice].before, (int)size - 1, data + 1,
                programs[choice].after);
    fuzz_program(text.chars, text.length);
    context_free(cx);
    return 0;
}
