package command

import "fmt"

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Each has the shell ask the program itself, with the line so far in COMP_LINE.
var completions = map[string]string{
	"bash": "complete -o default -C watchbill watchbill",
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C watchbill watchbill",
	"fish": "complete -c watchbill -a '(env COMP_LINE=(commandline -cp) watchbill)'",
}

func (c completionCommand) Run() error {
	_, err := fmt.Println(completions[c.Shell])
	return err
}
