package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"shoal/internal/files"
	"shoal/internal/send"
)

func sendCommand() *cobra.Command {
	var specs specFlags
	var kafka producerFlags
	cmd := &cobra.Command{
		Use:   "send [SOURCE=]FILE…",
		Short: "Write the records in files to their source topics",
		Long: "Write the records in files to their source topics, which are created if missing. The pipeline then finds\n" +
			"the same features as `shoal segment` does in the files. A file that is sent twice counts twice.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := specs.load()
			if err != nil {
				return err
			}
			inputs, err := files.Resolve(s, args)
			if err != nil {
				return err
			}
			return kafka.produce(cmd, func(p *send.Producer) error {
				return sendFiles(cmd, p, files.Job{Spec: s, Inputs: inputs, Progress: true})
			})
		},
	}
	specs.register(cmd)
	kafka.register(cmd, localBroker)
	return cmd
}

func sendFiles(cmd *cobra.Command, p *send.Producer, job files.Job) error {
	result, err := send.Files(cmd.Context(), p, job, func(r files.Rejected) {
		cmd.PrintErrf("%s:%d: not sent: %s\n", r.File, r.Line, r.Detail)
	})
	switch {
	case err != nil && result.Sent > 0:
		return fmt.Errorf("%w (up to %d records were sent, and would count twice if sent again)", err, result.Sent)
	case err != nil:
		return err
	case wantsJSON(cmd):
		return printJSON(cmd, result)
	}
	summary := fmt.Sprintf("Sent %d records", result.Sent)
	if dead := result.Expected.Rejected - result.Unsent; dead > 0 {
		summary += fmt.Sprintf("; expect %d dead letters", dead)
	}
	if result.Unsent > 0 {
		summary += fmt.Sprintf("; %d could not be sent", result.Unsent)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), summary+".")
	return err
}
