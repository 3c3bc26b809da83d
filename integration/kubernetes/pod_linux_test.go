//go:build integration && slow

package kubernetes

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// pod is the part of one that these tests carry out.
type pod struct {
	Metadata struct {
		Name, UID         string
		DeletionTimestamp *time.Time
	}
	Spec struct {
		Hostname, Subdomain           string
		TerminationGracePeriodSeconds int
		SecurityContext               struct{ RunAsUser, RunAsGroup int }
		Containers                    []container
		Volumes                       []volume
	}
}

type container struct {
	Image string
	Args  []string
	Env   []struct{ Name, Value string }
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts                  []struct{ Name, MountPath string }
	LivenessProbe, ReadinessProbe probe
	Lifecycle                     struct {
		PreStop struct{ Sleep struct{ Seconds int } }
	}
}

type probe struct {
	HTTPGet        struct{ Path, Port, Scheme string }
	TimeoutSeconds int
}

type volume struct {
	Name      string
	Projected struct {
		DefaultMode os.FileMode
		Sources     []struct{ ConfigMap, Secret *source }
	}
}

type source struct {
	Name  string
	Items []struct{ Key, Path string }
}

// A kubelet verifies no certificate.
var prober = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}

func (c container) ask(ctx context.Context, address string, p probe) error {
	port := 0
	for _, named := range c.Ports {
		if named.Name == p.HTTPGet.Port {
			port = named.ContainerPort
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(p.TimeoutSeconds)*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("%s://%s:%d%s", p.HTTPGet.Scheme, address, port, p.HTTPGet.Path), nil)
	if err != nil {
		return err
	}
	response, err := prober.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", request.URL, response.Status)
	}
	return nil
}

// contents returns a volume's files by path.
func (p *plane) contents(ctx context.Context, v volume) (map[string]string, error) {
	files := map[string]string{}
	for _, s := range v.Projected.Sources {
		var configMap struct{ Data map[string]string }
		var secret struct{ Data map[string][]byte }
		if s.ConfigMap != nil {
			if err := p.call(ctx, http.MethodGet, inNamespace+"/configmaps/"+s.ConfigMap.Name, nil, &configMap); err != nil {
				return nil, err
			}
			maps.Copy(files, configMap.Data)
			continue
		}
		if err := p.call(ctx, http.MethodGet, inNamespace+"/secrets/"+s.Secret.Name, nil, &secret); err != nil {
			return nil, err
		}
		for key, data := range secret.Data {
			if len(s.Secret.Items) == 0 {
				files[key] = string(data)
			}
		}
		for _, item := range s.Secret.Items {
			if secret.Data[item.Key] == nil {
				return nil, fmt.Errorf("the secret %s has no %s", s.Secret.Name, item.Key)
			}
			files[item.Path] = string(secret.Data[item.Key])
		}
	}
	return files, nil
}

// project replaces a volume's files as a kubelet does, by the swap of one link.
func project(dir string, files map[string]string, mode os.FileMode) error {
	old, _ := filepath.EvalSymlinks(dir + "/..data") // there is none at first
	next, err := os.MkdirTemp(dir, "..")
	for path, text := range files {
		file := filepath.Join(next, path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), mode))
		top, _, _ := strings.Cut(path, "/")
		_ = os.Symlink("..data/"+top, filepath.Join(dir, top)) // mostly it is there
	}
	return errors.Join(err, os.Symlink(filepath.Base(next), dir+"/..next"), os.Rename(dir+"/..next", dir+"/..data"), os.RemoveAll(old))
}
