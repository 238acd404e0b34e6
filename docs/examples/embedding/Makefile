main: main.c model.a
	$(CC) $^ -lm -pthread -o $@

%.a %.h: %.dsl
	dslc build $< -o $*.a
