"""Says which header declares each library name that spate uses, for includes.py.

Names are listed without `std::` or `std::ranges::`. If a name is under several headers, any of them will do.
"""

NAMES_IN = {
    "algorithm": """adjacent_find all_of any_of binary_search clamp copy copy_if count count_if equal fill find
        find_first_of find_if find_if_not for_each includes is_permutation is_sorted is_sorted_until lower_bound
        make_heap max max_element min min_element minmax mismatch next_permutation none_of nth_element partial_sort
        partition pop_heap push_heap remove remove_copy replace replace_if reverse rotate set_symmetric_difference sort
        stable_sort transform unique upper_bound""",
    "array": "array to_array get size ssize begin end",
    "atomic": "atomic",
    "bit": "bit_cast popcount",
    "bitset": "bitset",
    "cctype": "isalnum isalpha isdigit islower isspace tolower toupper",
    "cerrno": "errno",
    "charconv": "from_chars errc",
    "chrono": "chrono chrono_literals",
    "cmath": "abs ceil cos exp floor fmod isfinite isnan lerp llround log log10 log1p lround nan pow round sin sqrt "
    "trunc",
    "compare": "partial_ordering",
    "condition_variable": "condition_variable",
    "coroutine": "coroutine_handle noop_coroutine suspend_always",
    "csignal": "signal",
    "cstddef": "nullptr_t ptrdiff_t",
    "cstdint": "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t",
    "cstdio": "FILE fclose ferror fflush fopen fputs fread fwrite",
    "cstdlib": "abort abs exit getenv strtoull system",
    "cstring": "memcpy strcmp strcspn strerror strncpy",
    "ctime": "tm",
    "deque": "deque erase erase_if",
    "exception": "terminate",
    "expected": "expected unexpected",
    "filesystem": "filesystem",
    "fmt/core.h": "fmt",
    "fmt/format.h": "fmt",
    "fstream": "ofstream",
    "functional": "bind_front cref function greater hash identity invoke less ref",
    "future": "async future launch promise",
    "initializer_list": "initializer_list",
    "iostream": "cerr flush",
    "iterator": "back_inserter inserter next prev size ssize begin end",
    "latch": "latch",
    "limits": "numeric_limits",
    "list": "list erase erase_if",
    "map": "map multimap erase_if size ssize begin end",
    "memory": "enable_shared_from_this make_shared make_unique shared_ptr unique_ptr weak_ptr",
    "mutex": "lock_guard mutex scoped_lock unique_lock",
    "new": "bad_alloc",
    "numbers": "numbers",
    "numeric": "accumulate iota reduce",
    "optional": "nullopt optional",
    "queue": "priority_queue",
    "random": "minstd_rand mt19937 mt19937_64 poisson_distribution random_device uniform_int_distribution "
    "seed_seq uniform_real_distribution",
    "ranges": "views",
    "set": "multiset set erase_if size ssize begin end",
    "span": "span size ssize begin end",
    "sstream": "istringstream",
    "stdexcept": "invalid_argument runtime_error",
    "stop_token": "stop_token",
    "string": "getline stoi string string_literals to_string erase erase_if hash size ssize begin end",
    "string_view": "string_view hash size ssize begin end",
    "system_error": "errc error_code",
    "thread": "jthread this_thread thread",
    "tuple": "get ignore tie tuple",
    "type_traits": "is_constructible_v is_pointer_v is_same_v type_identity_t",
    "typeindex": "type_index",
    "unordered_map": "unordered_map erase_if",
    "unordered_set": "unordered_set erase_if",
    "utility": "cmp_greater exchange forward get in_place move pair swap to_underlying",
    "variant": "get get_if holds_alternative monostate variant variant_size_v visit",
    "vector": "vector erase erase_if size ssize begin end",
}

HEADER_OF = {
    name: {header for header, others in NAMES_IN.items() if name in others.split()}
    for names in NAMES_IN.values()
    for name in names.split()
}
