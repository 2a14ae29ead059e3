cmake_minimum_required(VERSION 3.16)
project(serlic_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(
  ${PROJECT_NAME} msg/CompressedCloud.msg msg/FrameAck.msg msg/Latent.msg DEPENDENCIES std_msgs
)

# The call above already installs a Python package of this name, so ament_python_install_package
# would clash with it. Ours goes into the same folder, and its __init__.py replaces the empty one.
set(package "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}")
install(DIRECTORY serlic_ros/ DESTINATION "${package}" PATTERN __pycache__ EXCLUDE)

# A module that an earlier version left there could hide a new one.
install(CODE "set(from \"${CMAKE_CURRENT_SOURCE_DIR}/serlic_ros\")")
install(CODE "set(to \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${package}\")")
install(CODE [[
  file(GLOB_RECURSE modules RELATIVE "${to}" "${to}/*.py")
  list(FILTER modules EXCLUDE REGEX "^msg/")
  foreach(module IN LISTS modules)
    if(NOT EXISTS "${from}/${module}")
      file(REMOVE "${to}/${module}")
    endif()
  endforeach()
]])

# For colcon_venv.py: the venv that is active, or that of the last build, or the workspace's.
get_filename_component(workspace_venv "${CMAKE_BINARY_DIR}/../../.venv" ABSOLUTE)
foreach(venv IN ITEMS "$ENV{VIRTUAL_ENV}" "${SERLIC_VENV}" "${workspace_venv}")
  if(venv AND EXISTS "${venv}/bin/serlic")
    set(SERLIC_VENV "${venv}" CACHE PATH "The venv with the codec's dependencies" FORCE)
    file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/colcon_venv.txt" "${venv}")
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/colcon_venv.txt" DESTINATION "${package}")
    break()
  endif()
endforeach()

install(PROGRAMS scripts/serlic DESTINATION bin)
install(
  PROGRAMS scripts/decoder scripts/demo scripts/encoder scripts/example_reader
           scripts/latent_decoder scripts/latent_encoder scripts/view_frame
  DESTINATION lib/${PROJECT_NAME}
)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(nodes test/nodes TIMEOUT 900)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
