package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"
)

const chartFile = "geosync/Chart.yaml"

func writeChart(version, dir string) error {
	chart, err := readTree("configs/helm/geosync", "geosync/")
	if err != nil {
		return err
	}
	var about map[string]any
	if err := yaml.Unmarshal(chart[chartFile], &about); err != nil {
		return err
	}
	number := strings.TrimPrefix(version, "v")
	about["version"], about["appVersion"] = number, version
	chart[chartFile], err = yaml.Marshal(about)
	if err != nil {
		return err
	}
	archive, err := chart.archive()
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(archive)
	return errors.Join(err, w.Close(), os.WriteFile(filepath.Join(dir, "geosync-"+number+".tgz"), packed.Bytes(), 0o644))
}
