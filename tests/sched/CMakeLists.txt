set(test_labels address)

file(GLOB simulator CONFIGURE_DEPENDS sim/*.c)
add_library(sched_simulator OBJECT ${simulator})
target_link_libraries(sched_simulator PUBLIC frameweir_internal)

# sched_program(NAME [SOURCE...]) builds a program beside the tests.
function(sched_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE frameweir_internal)
  target_link_options(${name} PRIVATE ${test_linker})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

sched_program(sched_sim $<TARGET_OBJECTS:sched_simulator>)

add_library(sched_harness STATIC harness.c)
target_link_libraries(sched_harness PRIVATE test_support)
foreach(name sched_jobs sched_timelines sched_overlap)
  fwr_test(${name})
  target_link_libraries(test_${name} PRIVATE sched_harness)
endforeach()

fwr_test(sched_simulation TIMEOUT 300)
add_dependencies(test_sched_simulation sched_sim)
if(FWR_SANITIZE)
  target_compile_definitions(test_sched_simulation PRIVATE SCHEDULES=10000)
else()
  target_compile_definitions(test_sched_simulation PRIVATE SCHEDULES=200000)
endif()

# sched_mutant(NAME FILE OLD NEW) builds the simulator as sched_sim_NAME, with a copy of
# src/sched/FILE in which OLD has become NEW. The linker takes the copy in place of the library's.
function(sched_mutant name file old new)
  set(original ${PROJECT_SOURCE_DIR}/src/sched/${file})
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/mutant_${name}.c)
  add_custom_command(OUTPUT ${copy}
    COMMAND ${CMAKE_COMMAND} -DORIGINAL=${original} -DCOPY=${copy} -DOLD=${old} -DNEW=${new}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/mutate.cmake
    DEPENDS ${original} mutate.cmake VERBATIM)
  sched_program(sched_sim_${name} ${copy} $<TARGET_OBJECTS:sched_simulator>)
  set_target_properties(sched_sim_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(sched_sim_${name} PRIVATE -w)
  add_dependencies(test_sched_simulation sched_sim_${name})
endfunction()

sched_mutant(reservation slots.c "node->kept_slots - 1" "node->kept_slots")
sched_mutant(kept_frames slots.c "node->kept_slots - 1" "1")
sched_mutant(early_free step.c "if (node->plan.role == FWR_ROLE_PUSHED ||"
             "if (job->steps[i].progress == FWR_STEP_RUNNING ? release_inputs(job, node) : (void)0, \
              node->plan.role == FWR_ROLE_PUSHED ||")
sched_mutant(timeline_inheritance rank.c "if (wait->donates)" "if (false)")
sched_mutant(order_inheritance rank.c "if (younger)" "if (false)")
sched_mutant(lasting_rank rank.c "participant->rank = participant->priority"
             "participant->rank = FWR_MAX(participant->rank, participant->priority)")
sched_mutant(blind_pick pick.c "candidate->job->sort_key > best->job->sort_key" "false")
sched_mutant(no_turns pick.c "MAX_OVERTAKES = 16" "MAX_OVERTAKES = 1000000")
sched_mutant(urgent_slot pick.c "fwr_job_urgent(job) ? 0 : node->plan.urgent_slots"
             "node->plan.urgent_slots")
sched_mutant(deaf_cancel step.c "if (node->plan.role == FWR_ROLE_PUSHED ||"
             "if (node->plan.role == FWR_ROLE_PUSHED || (job->live && node->plan.pieces > 1) ||")
sched_mutant(blind_to_order cycle.c "older->participant.seen != ending" "false")
sched_mutant(no_quota build.c "producer->kept_slots += branch->plan.quota" "(void)0")
sched_mutant(wrong_victim drop.c "stale ? stale : branch->held[branch->inside]"
             "stale ? stale : branch->held[branch->count - 1]")
sched_mutant(stale_frames drop.c "stale ? stale :" "false ? stale :")
sched_mutant(open_branch branch.c "branch->inside < branch->plan.inside" "true")
sched_mutant(half_a_set dependents.c "fwr_job_skip_branch(job, consumer->branch)" "(void)0")
sched_mutant(silent_drop dependents.c "job->open_work -= node->plan.role != FWR_ROLE_PULLED"
             "(void)0")
