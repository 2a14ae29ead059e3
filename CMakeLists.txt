cmake_minimum_required(VERSION 3.16)
project(serlic_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(
  ${PROJECT_NAME} msg/CompressedCloud.msg msg/Latent.msg DEPENDENCIES std_msgs
)

# The call above already installs a Python package of this name, so ament_python_install_package
# would clash with it. Ours goes into the same folder, and its __init__.py replaces the empty one.
install(
  DIRECTORY serlic_ros/
  DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}"
  PATTERN __pycache__ EXCLUDE
)
install(
  PROGRAMS scripts/decoder scripts/demo scripts/encoder scripts/example_reader
           scripts/latent_decoder scripts/latent_encoder
  DESTINATION lib/${PROJECT_NAME}
)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(nodes test/nodes TIMEOUT 900)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
