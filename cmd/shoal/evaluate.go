package main

import "github.com/spf13/cobra"

func evaluateCommands() []*cobra.Command { return nil }
