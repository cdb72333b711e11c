package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

//go:generate go test -run TestTheFlagsPageIsCurrent . -update-flags-page

// version is set with -ldflags "-X ladder.local/cluster-autoscaler/internal/cli.version=v1.2.3".
var version string

const (
	topicAnnotation = "topic"
	helpWidth       = 120
)

// buildVersion falls back on what the Go toolchain has recorded.
func buildVersion() string {
	if version != "" {
		return version
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	if v := info.Main.Version; v != "" && v != "(devel)" {
		return v
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return fmt.Sprintf("devel-%.12s", setting.Value)
		}
	}
	return "devel"
}

// topic is a heading of the help, with its flags in the order of their definition.
type topic struct {
	title string
	flags flagSet
}

// under adds the flags that define makes, and files them under a title.
func (f flagSet) under(title string, define func(flagSet)) {
	own := newFlagSet()
	define(own)
	own.VisitAll(func(flag *pflag.Flag) { flag.Annotations = map[string][]string{topicAnnotation: {title}} })
	f.AddFlagSet(own.FlagSet)
}

// topics sorts a command's flags. Those that were filed nowhere are the command's
// own, and come first.
func topics(command *cobra.Command) []topic {
	all, index := []topic{{"Flags", newFlagSet()}}, map[string]int{}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		i := 0
		for _, title := range flag.Annotations[topicAnnotation] {
			if index[title] == 0 {
				index[title], all = len(all), append(all, topic{title, newFlagSet()})
			}
			i = index[title]
		}
		all[i].flags.AddFlag(flag)
	})
	return all
}

func printUsage(command *cobra.Command) error {
	out := command.OutOrStderr()
	fmt.Fprintln(out, "Usage:")
	if command.Runnable() {
		fmt.Fprintf(out, "  %s\n", command.UseLine())
	}
	if command.HasAvailableSubCommands() {
		fmt.Fprintf(out, "  %s COMMAND [--help]\n\nCommands:\n", command.CommandPath())
		for _, sub := range command.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(out, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
			}
		}
	}
	if command.HasExample() {
		fmt.Fprintf(out, "\nExamples:\n%s\n", command.Example)
	}
	command.Flags().AddFlagSet(command.InheritedFlags())
	shown := topics(command)
	if command.HasParent() {
		// The autoscaler's flags would push a command's own off the screen.
		shown = shown[:1]
	}
	for _, t := range shown {
		if t.flags.HasAvailableFlags() {
			fmt.Fprintf(out, "\n%s:\n%s", t.title, t.flags.FlagUsagesWrapped(helpWidth))
		}
	}
	return nil
}
