"""What a server offers. Each feature brings its own methods, and is advertised only when used."""
