/* The list, the heap and the map, the last two against plain arrays. */
#include "hookline/base/heap.h"
#include "hookline/base/list.h"
#include "hookline/base/map.h"
#include "hookline/base/number.h"
#include "support.h"

enum { NODES = 200, ROUNDS = 10000 };

struct letter {
    char name;
    struct list link;
};

static void expect_letters(struct list *head, const char *expected)
{
    struct buf names = {0};
    buf_reserve(&names, 0);
    LIST_EACH (node, head) {
        assert_ptr_equal(node->next->previous, node);
        buf_append_char(&names, CONTAINER_OF(node, struct letter, link)->name);
    }
    expect_text(&names, expected);
}

TEST(a_list_keeps_its_order)
{
    struct letter letters[] = {{.name = 'a'}, {.name = 'b'}, {.name = 'c'}};
    struct list head;
    struct list other;
    list_init(&head);
    list_init(&other);
    list_append(&head, &letters[1].link);
    list_insert_after(&head, &letters[0].link);
    list_append(&other, &letters[2].link);
    list_splice(&head, &other);
    list_splice(&head, &other);
    expect_letters(&head, "abc");
    assert_true(list_is_empty(&other));
    assert_null(list_pop(&other));

    list_remove(&letters[1].link);
    list_remove(&letters[1].link);
    assert_ptr_equal(list_pop(&head), &letters[0].link);
    assert_false(list_is_linked(&letters[0].link));
    expect_letters(&head, "c");
}

static int64_t earliest_of(const int64_t *deadlines_ms)
{
    int64_t earliest_ms = INT64_MAX;
    for (size_t i = 0; i < NODES; i++) {
        earliest_ms = number_min(earliest_ms, deadlines_ms[i]);
    }
    return earliest_ms;
}

TEST(a_heap_always_offers_the_earliest)
{
    struct rng rng = {4};
    struct heap heap = {0};
    struct heap_node nodes[NODES] = {{0}};
    int64_t deadlines_ms[NODES];
    for (size_t i = 0; i < NODES; i++) {
        deadlines_ms[i] = INT64_MAX;
    }
    for (int round = 0; round < ROUNDS; round++) {
        int64_t action = rng_between(&rng, 0, 3);
        bool pops = action == 0 && heap.count > 0;
        int64_t i = pops ? heap_first(&heap) - nodes : rng_between(&rng, 0, NODES - 1);
        if (action < 2) {
            deadlines_ms[i] = INT64_MAX;
            heap_remove(&heap, &nodes[i]);
        } else {
            deadlines_ms[i] = rng_between(&rng, -500, 500);
            heap_set(&heap, &nodes[i], deadlines_ms[i]);
        }
        const struct heap_node *first = heap_first(&heap);
        assert_int_equal(first == NULL ? INT64_MAX : first->at_ms, earliest_of(deadlines_ms));
        assert_int_equal(nodes[i].position == 0, action < 2);
    }
    heap_free(&heap);
}

static void expect_walk(const struct map *map, const struct map_node *nodes, const bool *present)
{
    bool seen[NODES] = {false};
    size_t count = 0;
    for (struct map_node *node = map_next(map, NULL); node != NULL; node = map_next(map, node)) {
        seen[node - nodes] = true;
        count++;
    }
    assert_memory_equal(seen, present, sizeof seen);
    assert_int_equal(count, map->count);
}

TEST(a_map_finds_what_it_holds)
{
    struct rng rng = {5};
    struct map map = {0};
    struct map_node nodes[NODES] = {{0}};
    bool present[NODES] = {false};
    expect_walk(&map, nodes, present);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t i = rng_between(&rng, 0, NODES - 1);
        int64_t key = (i - 50) * (1 << 20);
        assert_ptr_equal(map_find(&map, key), present[i] ? &nodes[i] : NULL);
        if (present[i]) {
            map_remove(&map, &nodes[i]);
        } else {
            nodes[i].key = key;
            map_insert(&map, &nodes[i]);
        }
        present[i] = !present[i];
        expect_walk(&map, nodes, present);
    }
    map_free(&map);
}

TEST(a_map_gives_memory_back)
{
    struct map map = {0};
    struct map_node nodes[NODES] = {{0}};
    for (int i = 0; i < NODES; i++) {
        nodes[i].key = i;
        map_insert(&map, &nodes[i]);
    }
    size_t full_buckets = map.bucket_count;
    for (int i = 1; i < NODES; i++) {
        map_remove(&map, &nodes[i]);
    }
    assert_true(map.bucket_count <= full_buckets / 8);
    assert_ptr_equal(map_find(&map, 0), &nodes[0]);
    map_free(&map);
}

TEST(text_keys_are_fnv_1a)
{
    assert_int_equal(map_key_of(span_of("foobar")), UINT64_C(0x85944171f73967e8));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_keeps_its_order),
        cmocka_unit_test(a_heap_always_offers_the_earliest),
        cmocka_unit_test(a_map_finds_what_it_holds),
        cmocka_unit_test(a_map_gives_memory_back),
        cmocka_unit_test(text_keys_are_fnv_1a),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
