// Long work is cut into several launches. Each runs some of the `all_groups` work-groups, from
// `first_group` on. Every kernel takes these two arguments first.
#define GRID_ARGUMENTS const uint first_group, const uint all_groups
#define GROUP_ID (first_group + (uint)get_group_id(0))
#define GLOBAL_ID ((size_t)first_group * get_local_size(0) + get_global_id(0))
