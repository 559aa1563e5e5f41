import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hive.metastore.api.Schema;
import org.apache.hadoop.hive.ql.Driver;
import org.apache.hadoop.hive.ql.processors.CommandProcessor;
import org.apache.hadoop.hive.ql.processors.CommandProcessorFactory;
import org.apache.hadoop.hive.ql.processors.CommandProcessorResponse;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hive.service.cli.FetchOrientation;
import org.apache.hive.service.cli.HiveSQLException;
import org.apache.hive.service.cli.OperationState;
import org.apache.hive.service.cli.RowSet;
import org.apache.hive.service.cli.RowSetFactory;
import org.apache.hive.service.cli.TableSchema;
import org.apache.hive.service.cli.operation.ExecuteStatementOperation;
import org.apache.hive.service.cli.session.HiveSession;
import org.apache.hive.service.rpc.thrift.TRowSet;
import org.apache.hive.service.rpc.thrift.TTableSchema;

/** One statement, run to its end by Hive's own driver, with its rows kept in memory. */
class HiveStatement extends ExecuteStatementOperation {
    private final List<Object[]> rows = new ArrayList<>();
    private Iterator<Object[]> unread;
    private TableSchema columns = new TableSchema();

    HiveStatement(HiveSession session, String sql, Map<String, String> settings) {
        super(session, sql, settings, false);
    }

    @Override
    protected void runInternal() throws HiveSQLException {
        setState(OperationState.RUNNING);
        try {
            // Spark leaves the session unstarted, and so without the scratch folders that Hive needs.
            SessionState.start(parentSession.getSessionState());
            // Jobs that run inside the server's own JVM share static state.
            synchronized (HiveStatement.class) {
                String[] words = statement.trim().split("\\s+");
                CommandProcessor command = CommandProcessorFactory.getForHiveCommand(words, parentSession.getHiveConf());
                if (command == null) {
                    runQuery();
                } else {
                    runCommand(command, statement.trim().substring(words[0].length()).trim());
                }
            }
        } catch (Exception | LinkageError error) {
            setState(OperationState.ERROR);
            throw error instanceof HiveSQLException known ? known : new HiveSQLException(error.toString(), error);
        }
        unread = rows.iterator();
        setState(OperationState.FINISHED);
    }

    private void runQuery() throws Exception {
        Driver driver = new Driver(queryState, parentSession.getUserName());
        try {
            require("Error while compiling statement", driver.compileAndRespond(statement));
            boolean returnsRows = driver.getPlan().getFetchTask() != null;
            require("Error while processing statement", driver.run());
            if (returnsRows) {
                describe(driver.getSchema());
                for (List<Object[]> batch = new ArrayList<>(); driver.getResults(batch); batch.clear()) {
                    rows.addAll(batch);
                }
            }
        } finally {
            driver.close();
            driver.destroy();
        }
    }

    /** SET and its like print their answer instead of returning rows. */
    private void runCommand(CommandProcessor command, String arguments) throws Exception {
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        SessionState.get().out = new PrintStream(printed, true, StandardCharsets.UTF_8);
        SessionState.get().err = System.err;
        CommandProcessorResponse response = command.run(arguments);
        require("Error while processing statement", response);
        if (response.getSchema() != null) {
            describe(response.getSchema());
            printed.toString(StandardCharsets.UTF_8).lines().forEach(line -> rows.add(new Object[] {line}));
        }
    }

    private void require(String step, CommandProcessorResponse response) throws HiveSQLException {
        if (response.getResponseCode() != 0) {
            throw toSQLException(step, response);
        }
    }

    private void describe(Schema schema) {
        columns = new TableSchema(schema);
        setHasResultSet(true);
    }

    @Override
    public TTableSchema getResultSetSchema() {
        return columns.toTTableSchema();
    }

    @Override
    public TRowSet getNextRowSet(FetchOrientation orientation, long limit) {
        RowSet batch = RowSetFactory.create(columns, getProtocolVersion(), false);
        while (batch.numRows() < limit && unread.hasNext()) {
            batch.addRow(unread.next());
        }
        return batch.toTRowSet();
    }
}
