# Where the shells look under a prefix. Debian's zsh wants another folder under /usr, which `make deb` names.
bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
dist_bashcompletion_DATA = completion/rnnscope
dist_zshcompletion_DATA = completion/_rnnscope
