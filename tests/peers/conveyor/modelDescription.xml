<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="conveyor" guid="lyapd-conveyor">
  <CoSimulation modelIdentifier="conveyor" canHandleVariableCommunicationStepSize="true"/>
  <ModelVariables>
    <ScalarVariable name="voltage" valueReference="0" causality="input">
      <Real start="0"/>
    </ScalarVariable>
    <ScalarVariable name="speed" valueReference="1" causality="output" initial="exact">
      <Real start="0"/>
    </ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs><Unknown index="2" dependencies=""/></Outputs>
  </ModelStructure>
</fmiModelDescription>
