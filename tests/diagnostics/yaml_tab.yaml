tools:
	t: {}
