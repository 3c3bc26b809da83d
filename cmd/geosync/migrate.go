package main

import "github.com/spf13/cobra"

func newMigrateCommand(*globals) *cobra.Command { return &cobra.Command{Use: "migrate", Hidden: true} }
