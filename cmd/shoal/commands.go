package main

import "github.com/spf13/cobra"

// addCommands lists every command, in the groups that the help shows.
func addCommands(root *cobra.Command) {
	addGroup(root, "Try it:",
		demoCommand(),
		sandboxCommand(),
		generateCommand(),
		sendCommand(),
	)
	addGroup(root, "Work on files:",
		initCommand(),
		checkCommand(),
		segmentCommand(),
		evaluateCommand(),
	)
	addGroup(root, "Run a pipeline:",
		runCommand(),
		topicsCommand(),
		doctorCommand(),
		waitCommand(),
	)
	addGroup(root, "Ask a pipeline:",
		statusCommand(),
		userCommand(),
		exportCommand(),
		deadLettersCommand(),
		similarCommand(),
		predictCommand(),
	)
	addGroup(root, "Steer the models:",
		pinCommand(),
		unpinCommand(),
		nameCommand(),
	)
	addGroup(root, "Change a pipeline:",
		applyCommand(),
		replayCommand(),
		diffCommand(),
		promoteCommand(),
		dropCommand(),
		forgetCommand(),
	)
	root.AddCommand(versionCommand())
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
