package maven

import (
	"cmp"
	"encoding/xml"
	"strings"
)

// A pom is the part of a project's model that says what it depends on. It has no place for
// repositories, plugins or extensions, so Maven finds none in one that is written from it.
type pom struct {
	XMLName      xml.Name    `xml:"project"`
	ModelVersion value       `xml:"modelVersion"`
	Parent       *dependency `xml:"parent"`
	Group        value       `xml:"groupId,omitempty"`
	Artifact     value       `xml:"artifactId"`
	Version      value       `xml:"version,omitempty"`
	Packaging    value       `xml:"packaging"`
	needs
}

// needs are what a profile can add to.
type needs struct {
	Properties struct {
		All []element `xml:",any"`
	} `xml:"properties"`
	Managed      []dependency `xml:"dependencyManagement>dependencies>dependency"`
	Dependencies []dependency `xml:"dependencies>dependency"`
}

// A wholePOM has the rest that Sandpit looks at.
type wholePOM struct {
	// The decoder cannot set that of pom.
	XMLName xml.Name `xml:"project"`
	pom
	Profiles []struct {
		ID      value `xml:"id"`
		Default value `xml:"activation>activeByDefault"`
		needs
		Repositories []repository `xml:"repositories>repository"`
	} `xml:"profiles>profile"`
	Repositories []repository `xml:"repositories>repository"`
	Extensions   []dependency `xml:"build>extensions>extension"`
	Modules      []value      `xml:"modules>module"`
	Relocation   *dependency  `xml:"distributionManagement>relocation"`
}

type dependency struct {
	Group      value       `xml:"groupId"`
	Artifact   value       `xml:"artifactId"`
	Version    value       `xml:"version,omitempty"`
	Type       value       `xml:"type,omitempty"`
	Classifier value       `xml:"classifier,omitempty"`
	Scope      value       `xml:"scope,omitempty"`
	Exclusions *exclusions `xml:"exclusions"`

	line int
}

type exclusions struct {
	All []struct {
		Group    value `xml:"groupId"`
		Artifact value `xml:"artifactId"`
	} `xml:"exclusion"`
}

func (d *dependency) UnmarshalXML(decoder *xml.Decoder, start xml.StartElement) error {
	type fields dependency
	d.line, _ = decoder.InputPos()
	return decoder.DecodeElement((*fields)(d), &start)
}

func newDependency(name, version string) dependency {
	group, id, _ := strings.Cut(name, ":")
	return dependency{Group: value(group), Artifact: value(id), Version: value(version)}
}

func (d dependency) name() string { return string(d.Group + ":" + d.Artifact) }

// add takes in a profile's needs, whose properties win.
func (n *needs) add(more needs) {
	n.Properties.All = append(n.Properties.All, more.Properties.All...)
	n.Managed = append(n.Managed, more.Managed...)
	n.Dependencies = append(n.Dependencies, more.Dependencies...)
}

// properties are the values that the POM itself gives to names.
type properties map[string]string

func (p *pom) properties() properties {
	parent := cmp.Or(p.Parent, &dependency{})
	all := properties{}
	for _, e := range p.Properties.All {
		all[e.XMLName.Local] = strings.TrimSpace(e.Text)
	}
	for name, v := range map[string]value{
		"groupId": cmp.Or(p.Group, parent.Group), "artifactId": p.Artifact, "version": cmp.Or(p.Version, parent.Version),
		"parent.groupId": parent.Group, "parent.artifactId": parent.Artifact, "parent.version": parent.Version,
	} {
		all["project."+name], all["pom."+name] = string(v), string(v)
	}
	return all
}

// fill gives the dependency with the properties that are known filled in.
func (all properties) fill(d dependency) dependency {
	for _, field := range []*value{&d.Group, &d.Artifact, &d.Version, &d.Classifier, &d.Scope} {
		*field = value(interpolate(*field, func(name string) (string, bool) {
			found, ok := all[name]
			return found, ok
		}))
	}
	return d
}
