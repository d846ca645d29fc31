themedir = $(pkgdatadir)/themes
dist_theme_DATA = \
	themes/colour-blind.json \
	themes/dark.json \
	themes/high-contrast.json \
	themes/light.json \
	themes/monochrome.json \
	themes/projector.json
