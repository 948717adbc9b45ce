/* The owners of cgroups: from paths, from the runtimes' files, and among counters. */
#include "fixtures.h"

#include <ftw.h>
#include <sys/stat.h>

#include "analysis/counters.h"
#include "model/cgroup_path.h"
#include "system/target/hierarchy.h"

#define ID(digit) digit "123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "aaaaaaaa-1111-2222-3333-444444444444"
#define SLICE_UID "aaaaaaaa_1111_2222_3333_444444444444"
#define TASKS "/run/containerd/io.containerd.runtime.v2.task/"

static void put_file(const char *root, const char *name, const char *text)
{
	AUTO_FREE char *path = xasprintf("%s%s", root, name);

	for (char *slash = path + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}

	AUTO_FCLOSE FILE *file = fopen(path, "we");

	fputs(text, file);
}

static int remove_entry(const char *path, const struct stat *file UNUSED, int kind UNUSED,
			struct FTW *walk UNUSED)
{
	return remove(path);
}

static void put_records(const char *root)
{
	put_file(root, "/var/log/pods/shop_cart-0_" UID "/app", "");
	put_file(root, "/var/log/containers/cart-0_shop_side-car-" ID("1") ".log", "");
	put_file(root, "/var/log/containers/junk.log", "");
	put_file(root, "/var/log/containers/a_b_c-.log", "");
	put_file(root, "/var/lib/docker/containers/" ID("2") "/config.v2.json",
		 "{\"Config\": {\"Name\": \"no\"}, \"Name\": \"/web\"}");
	put_file(root, "/var/lib/docker/containers/" ID("3") "/config.v2.json", "{\"Name\": [");
	put_file(root, "/var/lib/containers/storage/overlay-containers/containers.json",
		 "[7, {\"id\": \"" ID(
			 "4") "\", \"names\": [\"db\"]}, {\"names\": []},"
			      "{\"id\": \"" ID(
				      "5") "\", \"names\": [\"k8s_app_till_shop_bbbb-1_0\"]}]");
	put_file(root, TASKS "default/" ID("6") "/config.json",
		 "{\"annotations\": {\"nerdctl/name\": \"cache\"}}");
	put_file(root, TASKS "default/plain/config.json", "{}");
}

static void every_layout_is_named_and_names_outlive_their_files(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "/", NULL },
		{ "/system.slice", NULL },
		{ "/system.slice/nginx.service/worker", "nginx.service" },
		{ "/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service" },
		{ "/system.slice/_cpu.service", "cpu.service" },
		{ "/user.slice/user-1.slice/user@1.service/app.slice/a.service", "user@1.service" },
		{ "/docker/" ID("2"), "web" },
		{ "/docker/" ID("2") "/system.slice/inner.service", "web" },
		{ "/docker/" ID("3"), "3123456789ab" },
		{ "/system.slice/docker-" ID("2") ".scope", "docker-" ID("2") ".scope web" },
		{ "/libpod_parent/libpod-" ID("4") "/container", "db" },
		{ "/machine.slice/libpod-conmon-" ID("4") ".scope",
		  "libpod-conmon-" ID("4") ".scope" },
		{ "/default/" ID("6"), "cache" },
		{ "/default/plain", "plain" },
		{ "/default/unknown", NULL },
		{ "/kubepods/pod" UID "/" ID("1"), "shop/cart-0/side-car" },
		{ "/kubepods/burstable/pod" UID "/" ID("9"), "shop/cart-0/9123456789ab" },
		{ "/kubepods/besteffort/podcccc-2", "cccc-2" },
		{ "/kubepods/burstable/podbbbb-1/crio-" ID("5"), "shop/till/app" },
		{ "/kubepods.slice/kubepods-pod" SLICE_UID ".slice", "shop/cart-0" },
		{ "/kubepods-pod" SLICE_UID ".slice:cri-containerd:" ID("1"),
		  "shop/cart-0/side-car" },
	};
	char root[] = "/tmp/owners-XXXXXX";
	CLEANUP(hierarchy_free) struct hierarchy hierarchy = { .containers.roots = NAMES(root) };

	assert_non_null(mkdtemp(root));
	put_records(root);
	containers_read(&hierarchy.containers);
	assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(group_free)
		struct group group = hierarchy_describe(&hierarchy, cases[i][0]);
		struct group owners = group_part(&group, OWNER_KEYS);
		AUTO_FREE char *label = group_label(&owners);

		assert_string_equal(label ?: cases[i][0], cases[i][1] ?: cases[i][0]);
	}
}

static void a_pod_of_another_class_is_awaited_too(void **state UNUSED)
{
	CLEANUP(text_list_free) text_list names = { 0 };

	add_pod_cgroup_names(&names, UID, "/kubelet.slice/kubelet-kubepods-burstable-pod1_2.slice");
	assert_true(text_list_has(&names, "kubelet-kubepods-pod" SLICE_UID ".slice"));
	assert_true(text_list_has(&names, "kubelet-kubepods-besteffort-pod" SLICE_UID ".slice"));
}

static struct group pod_group(int number)
{
	return (struct group){ .pod_namespace = xstrdup("shop"), .pod = xasprintf("p%d", number) };
}

static uint64_t calls_of_pod(const struct result *result, int number)
{
	CLEANUP(group_free) struct group pod = pod_group(number);
	uint64_t calls = 0;

	vec_each(row, &result->rows)
		calls += group_compare(&row->group, &pod) ? 0 : row->calls;
	return calls;
}

static void among_10000_short_pods_the_live_ones_keep_their_totals(void **state UNUSED)
{
	enum {
		PODS = 10000,
		NEW = 50,
		CALLS = 12,
		LASTING = -1
	};
	CLEANUP(result_free) struct result whole = { 0 };

	for (int first = 0; first < PODS; first += NEW) {
		struct result part = { .by = { BY_POD }, .duration_ns = 15000000000 };
		CLEANUP(groups_free) group_list present = { 0 };

		for (int i = 0; i <= NEW; i++) {
			int pod = i < NEW ? first + i : LASTING;

			*vec_push(&present) = pod_group(pod);
			for (int call = 0; call < CALLS; call++)
				fixture_row(&part, (char[]){ (char)('a' + call), 0 }, 1,
					    (double[]){ 1000, 0, 0, 0, 0, 0 })
					->group = pod_group(pod);
		}
		result_retire(&whole, &present);
		result_merge_counters(&whole, &part, 1000);
		assert_int_equal(calls_of_pod(&whole, first), CALLS);
		assert_int_equal(calls_of_pod(&whole, first + NEW - 1), CALLS);
		assert_in_range(whole.rows.len, NEW, 1000);
	}

	AUTO_FREE char *text = fixture_report(&whole, "prometheus", (struct report_style){ 0 });

	assert_int_equal(calls_of_pod(&whole, LASTING), PODS / NEW * CALLS);
	assert_contains(text, "namespace=\"shop\",pod=\"p9999\"}");
	assert_null(strstr(text, "p9949"));
	assert_null(strstr(text, "abi=\"x64\"}"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_layout_is_named_and_names_outlive_their_files),
		cmocka_unit_test(a_pod_of_another_class_is_awaited_too),
		cmocka_unit_test(among_10000_short_pods_the_live_ones_keep_their_totals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
