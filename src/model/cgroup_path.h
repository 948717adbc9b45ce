/* What the path of a cgroup says of its owners. The caller frees each text; NULL is none. */
#pragma once

#include "base/text.h"

#define CONTAINER_ID_DIGITS 64

/* The unit of the machine's own systemd, as `ps -o unit` gives it. */
char *cgroup_path_unit(const char *path);

/* `nginx.service` for `nginx`, and any whole name as it is. */
char *unit_whole_name(const char *name);

/* With dashes, as the kubelet's logs have it. */
char *cgroup_path_pod_uid(const char *path);

/*
 * The ids of the containers that it lies in, the outermost first. containerd's own client lets the
 * user choose an id, so a path without any that starts with two plain names gives `NAMESPACE/ID`.
 */
text_list cgroup_path_container_ids(const char *path);

bool is_container_id(const char *text);

/* These add each name that a runtime could give to the cgroup. `like` is the path of another pod.
 */
void add_container_cgroup_names(text_list *names, const char *id);
void add_pod_cgroup_names(text_list *names, const char *uid, const char *like);
